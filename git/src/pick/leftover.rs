//! Judges what git would still apply of a pick that the branch is said to have.
//!
//! A backport may put a hunk in another place. Git then applies it a second time, without a conflict.

use std::collections::HashMap;

use itertools::Itertools;

use super::choose::Unit;
use super::presence::Presence;
use super::{Picker, Result};
use crate::Sha;

/// With more files than this, the whole trees are compared, so that the command line stays short.
const MAX_PATHS: usize = 500;
/// A line with fewer letters and digits, such as `} else {`, says nothing about which change it came from.
const TELLING_CHARACTERS: usize = 12;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Leftover {
    /// The branch has gained and lost all those lines already.
    Repeated,
    /// It has gained some of them, so that only a person can say what is missing.
    PartlyRepeated,
    Missing,
}

/// The lines that a patch adds and removes, wherever they are and however they are indented.
#[derive(Debug, Default)]
struct Lines {
    /// By sign and text.
    counts: HashMap<(char, String), usize>,
    /// It also changes something other than lines.
    is_opaque: bool,
}

impl Lines {
    fn parse(patch: &str) -> Self {
        const OPAQUE: [&str; 4] = ["Binary files", "old mode", "new file", "deleted file"];
        let (mut lines, mut in_hunk) = (Self::default(), false);
        for line in patch.lines() {
            match line.chars().next() {
                Some('@') => in_hunk = true,
                Some(sign @ ('+' | '-')) if in_hunk => {
                    let text = line[1..].trim();
                    if !text.is_empty() {
                        *lines.counts.entry((sign, text.to_owned())).or_default() += 1;
                    }
                }
                Some('\\') => {}
                _ => {
                    in_hunk = false;
                    lines.is_opaque |= OPAQUE.iter().any(|start| line.starts_with(start));
                }
            }
        }
        lines
    }

    fn count(&self, line: &(char, String)) -> usize {
        self.counts.get(line).copied().unwrap_or(0)
    }
}

/// `left` is what git would still apply of `wanted`, and `made` is what the branch has changed since it got the pick.
fn judge(left: &Lines, wanted: &Lines, made: &Lines) -> Leftover {
    let is_made = |line: &&(char, String)| made.count(line) >= wanted.count(line).max(1);
    let is_telling = |(sign, text): &(char, String)| {
        *sign == '+' && text.chars().filter(|c| c.is_alphanumeric()).count() >= TELLING_CHARACTERS
    };
    if !left.is_opaque && left.counts.keys().all(|line| is_made(&line)) {
        Leftover::Repeated
    } else if left.counts.keys().filter(is_made).any(is_telling) {
        Leftover::PartlyRepeated
    } else {
        Leftover::Missing
    }
}

impl Picker<'_> {
    /// Applying `unit` turns `tree` into `picked`, although it has that `presence`.
    pub(super) fn leftover(
        &self,
        unit: &Unit,
        presence: &Presence,
        tree: &Sha,
        picked: &Sha,
    ) -> Result<Leftover> {
        let brought_by = match presence {
            Presence::Carried(carriers) => &self.branch.log().commits()[carriers.first],
            _ => unit.first(),
        };
        let (Some(before), Some(parent)) =
            (brought_by.parents.first(), unit.first().parents.first())
        else {
            return Ok(Leftover::Missing);
        };
        let mut paths = self.repository.differing_files(tree, picked)?;
        paths.extend(self.files_of(unit)?);
        let paths = paths.iter().unique().collect_vec();
        let lines = |old: &Sha, new: &Sha| -> Result<Lines> {
            let diff = self.repository.git("diff-tree");
            let diff = diff.args(["-r", "-p", "-U0", "--no-renames", "--no-textconv"]);
            let paths = paths.iter().filter(|_| paths.len() <= MAX_PATHS);
            let patch = diff.args([old, new]).arg("--").args(paths).run()?;
            Ok(Lines::parse(&String::from_utf8_lossy(&patch)))
        };
        Ok(judge(
            &lines(tree, picked)?,
            &lines(parent, &unit.last.id)?,
            &lines(before, tree)?,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hunk(lines: &str) -> Lines {
        Lines::parse(&format!("--- a/k.c\n+++ b/k.c\n@@ -1 +1 @@\n{lines}"))
    }

    #[test]
    fn a_line_that_is_wanted_twice_and_made_once_is_still_missing() {
        let (once, twice) = (hunk("+sync();\n"), hunk("+sync();\n+  sync();\n"));
        assert_eq!(judge(&once, &twice, &once), Leftover::Missing);
        assert_eq!(judge(&once, &twice, &twice), Leftover::Repeated);
    }

    #[test]
    fn a_binary_file_is_never_taken_to_be_there() {
        let binary = Lines::parse("Binary files a/w and b/w differ\n");
        assert_eq!(judge(&binary, &binary, &binary), Leftover::Missing);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(2), cases: 256, failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn any_lines_repeat_themselves_and_are_missing_from_nothing(text in r"([+-][^\n]{0,20}\n){0,6}") {
            let lines = hunk(&text);
            proptest::prop_assert_eq!(judge(&lines, &lines, &lines), Leftover::Repeated);
            let is_missing = judge(&lines, &lines, &Lines::default()) == Leftover::Missing;
            proptest::prop_assert_eq!(is_missing, !lines.counts.is_empty());
        }
    }
}
