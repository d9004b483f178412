//! Finds the pattern that a repository's release branches follow.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::change::content::pattern;
use crate::change::paths::among;

/// What the globs that a pipeline has by default start with.
const DEFAULTS: [&str; 3] = ["rel-", "release-", "release/"];
const RELEASE_WORDS: &str = "lts maint maintenance rel release releases stable support";
/// These alone before a version also make a release's name.
const FILLERS: &str = "branch r v version";

/// What comes before a version, the version, and what comes after.
static VERSIONED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\A ( [A-Za-z/_-]* ) ( \d+ (?: \. \d+ )* ) (?: \.x )? ( (?: [/_-] [A-Za-z]+ )? ) \z")
});

/// Globs for `releases.branches`, or none if the defaults will do.
pub(super) fn find(branches: &BTreeSet<String>, tags: &BTreeSet<String>) -> Vec<String> {
    // A tag v1.2.3 vouches for a branch of 1, 1.2 or 1.2.3.
    let tagged: BTreeSet<&str> = tags
        .iter()
        .filter_map(|tag| parts(tag))
        .flat_map(|[_, version, _]| {
            let series = version.match_indices('.').map(|(at, _)| &version[..at]);
            series.chain([version])
        })
        .collect();
    let is_default = |branch: &str, start: &str| {
        branch
            .strip_prefix(start)
            .is_some_and(|rest| !rest.contains('/'))
    };
    let others = branches
        .iter()
        .filter(|it| !DEFAULTS.iter().any(|start| is_default(it, start)));
    let mut shapes = BTreeMap::<(&str, &str), Vec<&str>>::new();
    for [before, version, after] in others.filter_map(|branch| parts(branch)) {
        shapes.entry((before, after)).or_default().push(version);
    }
    let mut globs = Vec::new();
    for ((before, after), versions) in shapes {
        let words = || {
            let words = [before, after]
                .into_iter()
                .flat_map(|part| part.split(['/', '_', '-']));
            words.filter(|word| !word.is_empty())
        };
        let says_release = words().any(|word| among(RELEASE_WORDS, word));
        let is_own = |word: &&str| !among(RELEASE_WORDS, word) && !among(FILLERS, word);
        let own_words = words().filter(is_own).count();
        let with_tags = versions.iter().filter(|it| tagged.contains(*it)).count();
        // A bare number may as well be an issue's.
        let is_series =
            versions.len() > 1 && (says_release || versions.iter().any(|it| it.contains('.')));
        let is_release = match own_words {
            0 => is_series || with_tags > 0,
            // The name of a component that is released apart.
            1 => says_release && with_tags > 1,
            _ => false,
        };
        if is_release {
            globs.push(format!("{before}[0-9]*{after}"));
        }
    }
    if !globs.is_empty() {
        let used = DEFAULTS
            .iter()
            .filter(|start| branches.iter().any(|it| is_default(it, start)));
        globs.extend(used.map(|start| format!("{start}*")));
    }
    globs
}

fn parts(name: &str) -> Option<[&str; 3]> {
    let found = VERSIONED.captures(name.as_bytes())?;
    let part = |index| name.get(found.get(index)?.range());
    Some([part(1)?, part(2)?, part(3)?])
}
