//! Finds the architectures that a title, a path or a line of code names.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::bytes::Regex;
use similar::{Algorithm, DiffTag};

use super::content::pattern;
use crate::{Vendor, catalog};

/// Beyond this, the time that it takes to see which lines have only moved is out of proportion.
const MOST_LINES_TO_ALIGN: usize = 10_000;

static ARCHITECTURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
          (?: (?:\b|_) (?i: sm [_\ -]? | compute_ ) | [a-z0-9] S[Mm] _? ) (?<sm> \d{1,2} \. \d | \d+ )
        | __CUDA_ARCH \w* [\ \t)]* [<>=!]=? [\ \t(]* (?<sm_right> \d{2,3} ) 0 \b
        | \b (?<sm_left> \d{2,3} ) 0 [\ \t)]* [<>=!]=? [\ \t(]* __CUDA_ARCH
        | (?i: gfx [_-]? (?<gfx> (?: [6-9] \d | [1-5] \d \d ) [0-9a-f] ) )
        ",
    )
});

/// Intel's names follow no pattern, so they come from the catalog.
static INTEL_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let entries = catalog::architectures().filter(|entry| entry.vendor == Vendor::Intel);
    let mut names: Vec<_> = entries
        .flat_map(|entry| entry.aliases.iter().chain([&entry.name]))
        .collect();
    names.sort_by_key(|name| Reverse(name.len()));
    let names: Vec<_> = names
        .into_iter()
        .map(|name| name.replace('_', "[_-]"))
        .collect();
    pattern(&format!(r"(?:\b|_) (?i: {} ) (?:\b|_)", names.join("|")))
});

/// An architecture that a change names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// In lower case, and without a suffix.
    pub arch: String,
    /// Such as `a changed line of ops/conv.cu` or `the path kernels/gfx90a/gemm.s`.
    pub place: String,
}

/// The architectures that `text` names, in lower case and without suffixes: `sm_90`, `gfx90a`, `pvc`.
pub(crate) fn architectures_in(text: &str) -> BTreeSet<String> {
    named_in(text.as_bytes()).collect()
}

fn named_in(text: &[u8]) -> impl Iterator<Item = String> {
    let intel = INTEL_NAME.find_iter(text).filter_map(|found| {
        Some(
            catalog::find(String::from_utf8_lossy(found.as_bytes()).trim_matches('_'))?
                .name
                .clone(),
        )
    });
    intel.chain(ARCHITECTURE.captures_iter(text).filter_map(|found| {
        let part = |name| {
            found
                .name(name)
                .map(|part| String::from_utf8_lossy(part.as_bytes()).to_ascii_lowercase())
        };
        let number = part("sm")
            .or_else(|| part("sm_right"))
            .or_else(|| part("sm_left"));
        let number = number
            .map(|number| number.replace('.', ""))
            .filter(|number| matches!(number.len(), 2 | 3));
        number
            .map(|number| format!("sm_{number}"))
            .or_else(|| part("gfx").map(|id| format!("gfx{id}")))
    }))
}

/// The architectures named by the lines that were added, removed or moved between two texts.
pub(super) fn in_changed_lines(before: &[u8], after: &[u8]) -> BTreeSet<String> {
    if named_in(before).chain(named_in(after)).next().is_none() {
        return BTreeSet::new();
    }
    let [before, after] = [before, after].map(|text| {
        text.split(|byte| *byte == b'\n')
            .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
            .collect::<Vec<_>>()
    });
    let [(old, mut changed), (new, added)] =
        [(&before, &after), (&after, &before)].map(|(lines, others)| {
            let others: HashSet<&[u8]> = others.iter().copied().collect();
            lines
                .iter()
                .copied()
                .partition::<Vec<_>, _>(|line| others.contains(line))
        });
    changed.extend(added);
    let same_start = old
        .iter()
        .zip(&new)
        .take_while(|(old, new)| old == new)
        .count();
    let (old, new) = (&old[same_start..], &new[same_start..]);
    let same_end = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);
    if old.len() + new.len() > MOST_LINES_TO_ALIGN {
        changed.extend(old.iter().chain(new));
    } else {
        let steps = similar::capture_diff_slices(Algorithm::Myers, old, new);
        for step in steps.iter().filter(|step| step.tag() != DiffTag::Equal) {
            changed.extend(old[step.old_range()].iter().chain(&new[step.new_range()]));
        }
    }
    changed.into_iter().flat_map(named_in).collect()
}
