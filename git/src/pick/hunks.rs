//! Follows the lines that a commit edits back through a file's history, to the commits that they rest on.

use crate::{Repository, Result, Sha};

/// The lines from `start` up to `end`, counted from 0. An empty span is the place between two lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Span {
    start: u64,
    end: u64,
}

const WHOLE_FILE: Span = Span {
    start: 0,
    end: u32::MAX as u64,
};

const PATCH: [&str; 7] = [
    "-p",
    "-U0",
    "--inter-hunk-context=0",
    "--histogram",
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
];

#[derive(Clone, Copy, Debug)]
struct Hunk {
    old: Span,
    new: Span,
}

/// What one commit did to the file.
#[derive(Debug)]
pub(super) struct Edit {
    pub(super) commit: Sha,
    hunks: Vec<Hunk>,
    renames: bool,
}

impl Span {
    /// Git also calls neighbouring edits a conflict.
    fn touches(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    /// Reads `LINE` or `LINE,COUNT`. With a count of 0, the line is the one before the place.
    fn parse(text: &str) -> Option<Self> {
        let (line, count) = text.split_once(',').unwrap_or((text, "1"));
        let (line, count): (u64, u64) = (line.parse().ok()?, count.parse().ok()?);
        let start = if count == 0 {
            line
        } else {
            line.checked_sub(1)?
        };
        Some(Self {
            start,
            end: start.checked_add(count)?,
        })
    }
}

impl Edit {
    fn is_whole_file(&self) -> bool {
        self.hunks
            .first()
            .is_some_and(|hunk| hunk.new == WHOLE_FILE)
    }

    fn bears_on(&self, span: Span) -> bool {
        self.renames || self.hunks.iter().any(|hunk| span.touches(hunk.new))
    }

    /// Where `span` was before this edit, grown by the hunks that it touches.
    fn before(&self, span: Span) -> Span {
        if self.is_whole_file() {
            return WHOLE_FILE;
        }
        let shifted = |line: u64| {
            let above = self.hunks.iter().rev().find(|hunk| hunk.new.end <= line);
            above.map_or(line, |hunk| line - hunk.new.end + hunk.old.end)
        };
        let touched = |line: u64| {
            self.hunks.iter().find(|hunk| {
                hunk.new.touches(Span {
                    start: line,
                    end: line,
                })
            })
        };
        Span {
            start: touched(span.start).map_or_else(|| shifted(span.start), |hunk| hunk.old.start),
            end: touched(span.end).map_or_else(|| shifted(span.end), |hunk| hunk.old.end),
        }
    }
}

/// The edits of `path` along the first parents from `tip` down to `excluded`, newest first, and across renames.
pub(super) fn history(
    repository: &Repository,
    tip: &Sha,
    excluded: &Sha,
    path: &str,
) -> Result<Vec<Edit>> {
    let (mut edits, mut tip, mut path) = (Vec::new(), tip.to_string(), path.to_owned());
    loop {
        let range = [
            "--first-parent",
            "--diff-merges=first-parent",
            "--no-follow",
            &tip,
            &format!("^{excluded}"),
        ];
        let log = repository
            .git("log")
            .arg("--format=%H")
            .args(PATCH)
            .args(range)
            .args(["--", &path])
            .run()?;
        let known = edits.len();
        edits.extend(parse(&String::from_utf8_lossy(&log)));
        let Some(oldest) = edits[known..]
            .last_mut()
            .filter(|edit| edit.is_whole_file())
        else {
            return Ok(edits);
        };
        let Some(old_path) = old_name(repository, &oldest.commit, &path)? else {
            return Ok(edits);
        };
        tip = format!("{}^", oldest.commit);
        let versions = [
            format!("{tip}:{old_path}"),
            format!("{}:{path}", oldest.commit),
        ];
        let patch = repository
            .git("diff")
            .args(PATCH)
            .args(versions)
            .arg("--")
            .text()?;
        (oldest.hunks, oldest.renames, path) = (
            patch.lines().filter_map(parse_hunk).collect(),
            true,
            old_path,
        );
    }
}

/// `git log --follow` would also take a new file for a copy of a similar one, and search the whole tree for it.
fn old_name(repository: &Repository, commit: &Sha, path: &str) -> Result<Option<String>> {
    let options = [
        "-r",
        "-z",
        "--name-status",
        "--no-commit-id",
        "--find-renames",
        "-l1000",
        "--diff-filter=R",
    ];
    let renames = repository
        .git("diff-tree")
        .args(options)
        .arg("--diff-merges=first-parent")
        .arg(commit)
        .text()?;
    let fields: Vec<&str> = renames.split('\0').collect();
    Ok(fields
        .as_chunks()
        .0
        .iter()
        .find(|[_, _, new]| *new == path)
        .map(|[_, old, _]| (*old).to_owned()))
}

fn parse(log: &str) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    for line in log.lines() {
        if line.starts_with(['+', '-']) {
            continue;
        }
        if let Ok(commit) = line.parse() {
            edits.push(Edit {
                commit,
                hunks: Vec::new(),
                renames: false,
            });
        } else if let Some(edit) = edits.last_mut() {
            edit.hunks.extend(parse_hunk(line));
        }
    }
    edits
}

fn parse_hunk(line: &str) -> Option<Hunk> {
    if ["new file mode", "deleted file mode", "Binary files"]
        .iter()
        .any(|sign| line.starts_with(sign))
    {
        return Some(Hunk {
            old: WHOLE_FILE,
            new: WHOLE_FILE,
        });
    }
    let (old, rest) = line.strip_prefix("@@ -")?.split_once(" +")?;
    Some(Hunk {
        old: Span::parse(old)?,
        new: Span::parse(rest.split(' ').next()?)?,
    })
}

/// The older commits in `history` that wrote or removed lines at those that the commits of a pick edit.
pub(super) fn foundations(history: &[Edit], is_pick: impl Fn(&Sha) -> bool) -> Vec<&Sha> {
    let (mut spans, mut found) = (Vec::<Span>::new(), Vec::new());
    for edit in history {
        let is_own = is_pick(&edit.commit);
        if !is_own && spans.iter().any(|span| edit.bears_on(*span)) {
            found.push(&edit.commit);
        }
        spans.iter_mut().for_each(|span| *span = edit.before(*span));
        if is_own {
            spans.extend(edit.hunks.iter().map(|hunk| hunk.old));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The positions of the edits that the first rests on.
    fn rests_on(hunks: &[&str]) -> String {
        let commit = |(at, hunk): (usize, &&str)| {
            format!("{}\n\n{hunk}\n-old\n+new\n", at.to_string().repeat(40))
        };
        let history = parse(&hunks.iter().enumerate().map(commit).collect::<String>());
        foundations(&history, |id| id.as_str().starts_with('0'))
            .iter()
            .map(|id| &id.as_str()[..1])
            .collect()
    }

    #[test]
    fn lines_are_followed_past_edits_above_them() {
        assert_eq!(
            rests_on(&[
                "@@ -30 +30 @@",
                "@@ -2,0 +3,10 @@",
                "@@ -30 +30 @@",
                "@@ -20 +20 @@ fn x"
            ]),
            "3"
        );
    }

    #[test]
    fn neighbours_deletions_and_the_files_creation_count() {
        assert_eq!(
            rests_on(&[
                "@@ -9 +9 @@",
                "@@ -11 +11 @@",
                "@@ -10,3 +9,0 @@",
                "@@ -8 +8 @@",
                "new file mode 1"
            ]),
            "234"
        );
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 256, failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_pick_rests_only_on_other_commits_whatever_the_patches_hold(
            hunks in proptest::collection::vec(r"@@ -[0-9]{1,2}(,[0-9])? \+[0-9]{1,2}(,[0-9])? @@|new file mode|(?s:.){0,9}", 1..8),
        ) {
            let found = rests_on(&Vec::from_iter(hunks.iter().map(String::as_str)));
            proptest::prop_assert!(!found.contains('0') && found.as_bytes().is_sorted_by(|a, b| a < b), "{}", found);
        }
    }
}
