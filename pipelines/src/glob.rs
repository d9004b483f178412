//! The format's globs, for paths, branches and names.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use itertools::Itertools;
use wildmatch::WildMatch;

/// A list of path or branch globs. `*` stops at `/`, `**` does not, and `!` negates; the last match decides.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{pattern}` is not a valid glob: {cause}")]
pub struct InvalidGlob {
    pattern: String,
    cause: String,
}

impl Globs {
    pub fn new<S: Into<String>>(
        patterns: impl IntoIterator<Item = S>,
    ) -> Result<Self, InvalidGlob> {
        let patterns: Vec<String> = patterns.into_iter().map(Into::into).collect();
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            set.add(glob(pattern)?);
        }
        let set = set.build().map_err(|_| InvalidGlob {
            pattern: patterns.first().cloned().unwrap_or_default(),
            cause: "its list is too complex; use fewer wildcards".to_owned(),
        })?;
        Ok(Self { patterns, set })
    }

    pub(crate) fn validate(pattern: &str) -> Result<(), InvalidGlob> {
        glob(pattern).map(drop)
    }

    pub(crate) fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// The last pattern that matches, as written: with its `!` if it negates.
    pub(crate) fn deciding(&self, path: &str) -> Option<&str> {
        self.matching(path)
            .into_iter()
            .max()
            .map(|index| self.patterns[index].as_str())
    }

    /// True if the list names the path, false if it negates it, and none if it is silent.
    pub(crate) fn verdict(&self, path: &str) -> Option<bool> {
        self.deciding(path).map(|pattern| !pattern.starts_with('!'))
    }

    /// Whether the list names the path. A list of negations alone names everything else.
    pub fn matches(&self, path: &str) -> bool {
        self.verdict(path)
            .unwrap_or_else(|| self.has_only_negations())
    }

    fn has_only_negations(&self) -> bool {
        !self.patterns.is_empty() && self.patterns.iter().all(|pattern| pattern.starts_with('!'))
    }

    /// The positions of all the patterns that match, negated or not.
    pub(crate) fn matching(&self, path: &str) -> Vec<usize> {
        self.set.matches(path)
    }
}

/// A list of files, folders and globs, of which a job gets only what it names. A folder stands for all that it holds.
/// `!` leaves something out, and the last match decides.
#[derive(Clone, Debug)]
pub struct FileFilter(Globs);

impl FileFilter {
    pub fn new(patterns: &[String]) -> Result<Self, InvalidGlob> {
        let tidy = patterns.iter().map(|pattern| {
            let (sign, path) = pattern.split_at(usize::from(pattern.starts_with('!')));
            match path.trim_start_matches("./").trim_end_matches('/') {
                "" | "." => format!("{sign}**"),
                path => format!("{sign}{path}"),
            }
        });
        Globs::new(tidy).map(Self)
    }

    /// Whether the file or folder at `path`, which starts at the workspace, is among those named.
    pub fn takes(&self, path: &Path) -> bool {
        let parts = path.ancestors().filter(|part| !part.as_os_str().is_empty());
        let last_match = parts.flat_map(|part| self.0.set.matches(part)).max();
        match last_match {
            Some(position) => !self.0.patterns[position].starts_with('!'),
            None => self.0.has_only_negations(),
        }
    }

    /// Whether anything below `folder` could be among those named. It errs towards yes.
    pub fn may_take_from(&self, folder: &Path) -> bool {
        let leads_there = |pattern: &String| {
            let parts = pattern.split('/');
            let fixed = parts.take_while(|part| !part.contains(['*', '?', '[', '{', '\\']));
            let fixed: PathBuf = fixed.collect();
            !pattern.starts_with('!') && (fixed.starts_with(folder) || folder.starts_with(fixed))
        };
        self.takes(folder) || self.0.patterns.iter().any(leads_there)
    }
}

fn glob(pattern: &str) -> Result<Glob, InvalidGlob> {
    let glob = GlobBuilder::new(&translate(pattern))
        .literal_separator(true)
        .backslash_escape(true)
        .build();
    glob.map_err(|error| InvalidGlob {
        pattern: pattern.to_owned(),
        cause: error.kind().to_string(),
    })
}

/// Rewrites a pattern for globset, where `**` crosses folders only as a whole component.
fn translate(pattern: &str) -> String {
    let pattern = pattern.strip_prefix('!').unwrap_or(pattern);
    let pattern = pattern
        .strip_prefix("./")
        .unwrap_or(pattern)
        .trim_start_matches('/');
    let across = |text: &str| text.replace("**", "{*,*/**/*}");
    let mut components = pattern
        .split('/')
        .map(|component| match component.strip_suffix("**") {
            Some("") => component.to_owned(),
            // It starts an alternative, so in `{**/*.cu,**/*.h}` it may stand for no folder at all.
            Some(start) if start.ends_with(['{', ',']) && pattern.contains('{') => {
                across(start) + "**"
            }
            _ => across(component),
        });
    let translated = components.join("/");
    if translated.ends_with('/') {
        translated + "**"
    } else {
        translated
    }
}

/// Matches a name, such as a test's or a job's, in which `*` stands for any text and `?` for one character.
pub fn wildcard(pattern: &str, name: &str) -> bool {
    WildMatch::new(pattern).matches(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(patterns: &[&str], path: &str) -> bool {
        Globs::new(patterns.iter().copied()).unwrap().matches(path)
    }

    #[test]
    fn one_star_stops_at_a_slash_and_two_do_not() {
        assert!(matches(&["src/*.cu"], "src/a.cu"));
        assert!(!matches(&["src/*.cu"], "src/ops/a.cu"));
        assert!(matches(&["**/*.md"], "README.md"));
        for path in ["src/a.cu", "src/ops/a.cu", "src/ops/conv/a.cu"] {
            assert!(matches(&["src/**.cu"], path), "{path}");
            assert!(matches(&["./src/"], path), "{path}");
        }
    }

    #[test]
    fn alternatives_match_what_each_would_by_itself() {
        for path in ["a.cu", "a.h", "ops/conv/a.h", "docs/a/b.md"] {
            assert!(matches(&["{**/*.cu,**/*.h,docs/**}"], path), "{path}");
            assert!(
                matches(&["src/{**/*.cu,**.h,docs/**}"], &format!("src/{path}")),
                "{path}"
            );
        }
        assert!(!matches(&["{**/*.cu,**/*.h,docs/**}"], "ops/a.cc"));
    }

    #[test]
    fn the_last_match_decides() {
        let patterns = ["src/**", "!src/gen/**", "src/gen/keep.h"];
        assert!(matches(&patterns, "src/a.h"));
        assert!(!matches(&patterns, "src/gen/a.h"));
        assert!(matches(&patterns, "src/gen/keep.h"));
    }

    #[test]
    fn negations_alone_name_everything_else() {
        assert!(matches(&["!docs/**"], "src/a.h"));
        assert!(!matches(&["!docs/**"], "docs/a.md"));
        assert!(!matches(&[], "src/a.h"));
    }

    fn filter(patterns: &[&str]) -> FileFilter {
        FileFilter::new(&patterns.iter().map(ToString::to_string).collect_vec()).unwrap()
    }

    #[test]
    fn a_filter_takes_a_folder_whole_however_it_is_written() {
        for folder in [
            "tests", "tests/", "./tests", "tests/**", "tests/*", "t*s", ".",
        ] {
            assert!(
                filter(&[folder]).takes("tests/data/a.bin".as_ref()),
                "{folder}"
            );
        }
        assert!(!filter(&["tests"]).takes("tests2/a".as_ref()));
        assert!(!filter(&["tests"]).takes("src/tests/a".as_ref()));
        assert!(!filter(&[]).takes("a".as_ref()));
    }

    #[test]
    fn a_filter_goes_by_its_last_match() {
        let some = filter(&["tests", "!tests/data", "tests/data/small.bin"]);
        assert!(some.takes("tests/a.py".as_ref()) && some.takes("tests/data/small.bin".as_ref()));
        assert!(!some.takes("tests/data/large.bin".as_ref()));
        let most = filter(&["!docs", "!**/*.cu"]);
        assert!(most.takes("src/a.py".as_ref()));
        assert!(!most.takes("docs/a.md".as_ref()) && !most.takes("src/a.cu".as_ref()));
    }

    #[test]
    fn a_filter_rules_out_a_folder_only_if_it_takes_nothing_there() {
        let patterns = [
            "a", "b", "a/b", "a/*", "*/b", "**/c", "{a,b}/c", "a/b/c", "!a", "!a/b", "!**/c",
        ];
        for (first, second) in patterns.iter().cartesian_product(patterns) {
            let filter = filter(&[first, second]);
            for file in ["a/b/c", "a/b/d", "a/c", "b/c", "b/b/d"].map(Path::new) {
                for folder in file.ancestors().skip(1) {
                    assert!(
                        filter.may_take_from(folder) || !filter.takes(file),
                        "{first} and {second} on {file:?}"
                    );
                }
            }
        }
        assert!(!filter(&["tests", "tools/*.py"]).may_take_from("third_party/cub".as_ref()));
    }

    #[test]
    fn wildcards_match_whole_names() {
        assert!(wildcard("conv.*", "conv.asm/3x3[half]"));
        assert!(wildcard("*a*b?", "xaxbxabc"));
        assert!(wildcard("conv[0]", "conv[0]"));
        assert!(!wildcard("conv", "conv.asm"));
        assert!(!wildcard("*.asm", "conv.asm2"));
    }

    #[test]
    fn wildcards_agree_with_a_regular_expression_on_all_short_texts() {
        let mut texts = vec![String::new()];
        for length in 0..4 {
            let longest: Vec<String> = texts
                .iter()
                .filter(|text| text.chars().count() == length)
                .cloned()
                .collect();
            texts.extend(
                longest
                    .iter()
                    .flat_map(|text| "aé\\*?".chars().map(move |last| format!("{text}{last}"))),
            );
        }
        for pattern in &texts {
            let expression = pattern
                .replace('\\', r"\\")
                .replace('?', ".")
                .replace('*', ".*");
            let expression = regex::Regex::new(&format!("^{expression}$")).unwrap();
            for name in &texts {
                assert_eq!(
                    wildcard(pattern, name),
                    expression.is_match(name),
                    "{pattern} on {name}"
                );
            }
        }
    }
}
