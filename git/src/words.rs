//! Finds which of some words, such as the names of variables, the files of a tree hold.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};

use itertools::Itertools;

use crate::command::Git;
use crate::{PipelineFile, Repository, Result, Sha};

impl Repository {
    /// Which of `words` occur in a file of `tree`, binary or not, other than the pipeline file at its top.
    ///
    /// Where several words start at one place, only the longest counts there. A word that is empty, or holds a line
    /// ending or a NUL, is never found. Links and submodules are not followed.
    pub fn words_in(&self, tree: &Sha, words: &[&str]) -> Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        let Some(pattern) = any_of(words) else {
            return Ok(found);
        };
        // With more threads, git would hold several files and all their matches at once.
        let grep = self
            .git("grep")
            .with_bounded_memory()
            .args([
                "--threads=1",
                "--text",
                "--no-textconv",
                "--no-recurse-submodules",
            ])
            .args([
                "--only-matching",
                "-h",
                "--no-line-number",
                "--no-column",
                "--no-color",
            ])
            .args(["--extended-regexp", "-e", &pattern])
            .arg(tree);
        let (mut process, _, matches) = except_pipeline(grep).spawn()?;
        for word in BufReader::new(matches).lines() {
            found.insert(word?);
        }
        // Exit code 1 means that nothing matched. A file that cannot be read shows only as a complaint.
        let output = process.wait()?;
        if !matches!(output.code, Some(0 | 1))
            || output.stderr.lines().any(|line| line.starts_with("error:"))
        {
            return Err(output.error());
        }
        Ok(found)
    }

    /// Whether [`Self::words_in`] could answer differently for the two trees. It reads only the files that differ.
    pub fn changes_words(&self, old_tree: &Sha, new_tree: &Sha, words: &[&str]) -> Result<bool> {
        let Some(pattern) = any_of(words) else {
            return Ok(false);
        };
        let some_file_passes = |filter: &str| -> Result<bool> {
            let diff = self
                .git("diff-tree")
                .with_bounded_memory()
                .args([
                    "-r",
                    "--name-only",
                    "--no-renames",
                    "--text",
                    "--no-textconv",
                    filter,
                ])
                .args([old_tree, new_tree]);
            Ok(!except_pipeline(diff).run()?.is_empty())
        };
        // A link that becomes a file with the same bytes changes no line, yet only the file is searched.
        Ok(some_file_passes(&format!("-G{pattern}"))? || some_file_passes("--diff-filter=T")?)
    }
}

/// A POSIX extended expression for any of the words that can be found. POSIX has the longest alternative win.
fn any_of(words: &[&str]) -> Option<String> {
    let findable = words
        .iter()
        .filter(|word| !word.is_empty() && !word.contains(['\n', '\r', '\0']));
    let pattern = findable.map(|word| escaped(word)).join("|");
    (!pattern.is_empty()).then_some(pattern)
}

fn escaped(word: &str) -> String {
    let mut pattern = String::new();
    for character in word.chars() {
        if r"\.[(){*+?|^$".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

/// Ends the command's arguments with the paths to look at: all but the pipeline file.
fn except_pipeline(git: Git) -> Git {
    let exclusions = PipelineFile::NAMES.map(|name| format!(":(top,literal,exclude){name}"));
    git.env("GIT_LITERAL_PATHSPECS", "0")
        .arg("--")
        .args(exclusions)
}
