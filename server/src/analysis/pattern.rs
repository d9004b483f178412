//! The simplest selector that separates failed cells from passed ones.

use std::collections::{BTreeSet, HashSet};

use weft_pipelines::{Cell, Selector, Vendor, catalog};
use weft_protocol::Pattern;

use crate::platform::text::list;

/// Of each kind of term. They bound the search in a very wide matrix.
const MAX_CANDIDATES: usize = 40;
/// More alternatives than this are a list, not a pattern.
const MAX_ALTERNATIVES: usize = 3;

/// One job's cells.
#[derive(Default)]
pub(super) struct Spread<'a> {
    pub failed: Vec<&'a Cell>,
    pub passed: Vec<&'a Cell>,
    /// They have another failure and not this one, so a pattern must leave them out.
    pub failed_otherwise: Vec<&'a Cell>,
    /// They gave no result, so nothing can be said of "all".
    pub silent: Vec<&'a Cell>,
}

/// In the order in which they are preferred.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Vendor(Vendor),
    Family,
    Arch,
    Toolkit,
    Axis,
    System,
    ArchRange,
    ToolkitRange,
}

struct Term {
    kind: Kind,
    text: String,
    /// "on Turing", "with CUDA 11.8".
    phrase: String,
    selector: Selector,
    failed: Vec<bool>,
    passed: Vec<bool>,
}

impl Term {
    fn covers(&self) -> bool {
        self.failed.iter().all(|matched| *matched)
    }

    fn spares(&self) -> bool {
        !self.passed.contains(&true)
    }
}

pub(super) fn find(mut spread: Spread) -> Option<Pattern> {
    spread.passed.extend(&spread.failed_otherwise);
    // Shards differ in their tests, not in their hardware.
    let mut seen = HashSet::new();
    spread
        .failed
        .retain(|cell| seen.insert(cell.id.without_shard()));
    spread
        .passed
        .retain(|cell| seen.insert(cell.id.without_shard()));
    if spread.passed.is_empty() || spread.failed.is_empty() {
        let everywhere = spread.failed.len() > 1 && spread.silent.is_empty();
        return everywhere.then(|| Pattern {
            selector: "all".to_owned(),
            text: "fails everywhere".to_owned(),
        });
    }
    let terms = terms(&spread);
    one_term(&terms, &spread)
        .or_else(|| all_but_one(&terms))
        .or_else(|| two_terms(&terms))
        .or_else(|| either(&terms))
}

fn one_term(terms: &[Term], spread: &Spread) -> Option<Pattern> {
    let mut separating = terms.iter().filter(|term| term.covers() && term.spares());
    let term = separating.next()?;
    let others: BTreeSet<Vendor> = spread
        .passed
        .iter()
        .filter_map(|cell| cell.vendor)
        .collect();
    let text = match term.kind {
        Kind::Vendor(vendor)
            if !others.is_empty()
                && spread.failed_otherwise.is_empty()
                && !spread.silent.iter().any(|cell| term.selector.matches(cell)) =>
        {
            let others: Vec<_> = others.iter().map(|vendor| vendor.title()).collect();
            format!(
                "fails on all {}, passes on {}",
                vendor.title(),
                list(&others, 2)
            )
        }
        // A sampled matrix may not tell the architecture from the toolkit, and then both are named.
        Kind::Family | Kind::Arch
            if let Some(toolkit) = separating.find(|other| other.kind == Kind::Toolkit) =>
        {
            format!("fails only {} {}", term.phrase, toolkit.phrase)
        }
        _ => format!("fails only {}", term.phrase),
    };
    Some(Pattern {
        selector: term.text.clone(),
        text,
    })
}

fn all_but_one(terms: &[Term]) -> Option<Pattern> {
    let mut plain = terms.iter().filter(|term| term.kind < Kind::ArchRange);
    let term = plain.find(|term| !term.failed.contains(&true) && !term.passed.contains(&false))?;
    Some(Pattern {
        selector: format!("not {}", term.text),
        text: format!("fails except {}", term.phrase),
    })
}

fn two_terms(terms: &[Term]) -> Option<Pattern> {
    let covering: Vec<&Term> = terms.iter().filter(|term| term.covers()).collect();
    let mut pairs = covering
        .iter()
        .enumerate()
        .flat_map(|(at, late)| covering[..at].iter().map(move |early| (early, late)));
    let (one, other) =
        pairs.find(|(one, other)| !one.passed.iter().zip(&other.passed).any(|(a, b)| *a && *b))?;
    let selector = format!("{} {}", one.text, other.text);
    let text = format!("{} {}", one.phrase, other.phrase);
    Some(Pattern {
        selector,
        text: format!("fails only {text}"),
    })
}

fn either(terms: &[Term]) -> Option<Pattern> {
    let sparing: Vec<&Term> = terms.iter().filter(|term| term.spares()).collect();
    let mut left: Vec<usize> = (0..sparing.first()?.failed.len()).collect();
    let mut chosen = Vec::new();
    while !left.is_empty() {
        let best = sparing
            .iter()
            .min_by_key(|term| left.iter().filter(|cell| !term.failed[**cell]).count())?;
        left.retain(|cell| !best.failed[*cell]);
        chosen.push(best);
        if chosen.len() > MAX_ALTERNATIVES {
            return None;
        }
    }
    let (texts, phrases): (Vec<&str>, Vec<&str>) = chosen
        .iter()
        .map(|term| (&*term.text, &*term.phrase))
        .unzip();
    Some(Pattern {
        selector: texts.join(" or "),
        text: format!("fails only {}", list(&phrases, MAX_ALTERNATIVES)),
    })
}

/// The terms that the cells themselves suggest, each judged by the real selector language.
fn terms(spread: &Spread) -> Vec<Term> {
    let mut seen = HashSet::new();
    let mut terms: Vec<Term> = Vec::new();
    let suggested = spread
        .failed
        .iter()
        .chain(&spread.passed)
        .flat_map(|cell| suggestions(cell));
    for (kind, text, phrase) in suggested.filter(|(_, text, _)| seen.insert(text.clone())) {
        let has_room = terms.iter().filter(|term| term.kind == kind).count() < MAX_CANDIDATES;
        if has_room && let Ok(selector) = text.parse::<Selector>() {
            let judge = |cells: &[&Cell]| cells.iter().map(|cell| selector.matches(cell)).collect();
            let failed = judge(&spread.failed);
            let passed = judge(&spread.passed);
            terms.push(Term {
                kind,
                text,
                phrase,
                selector,
                failed,
                passed,
            });
        }
    }
    for term in terms.iter_mut().filter(|term| term.kind == Kind::Family) {
        let cells = spread
            .failed
            .iter()
            .chain(&spread.passed)
            .filter(|cell| term.selector.matches(cell));
        let archs: BTreeSet<&str> = cells.filter_map(|cell| cell.arch.as_deref()).collect();
        term.phrase += &format!(" ({})", Vec::from_iter(archs).join(", "));
    }
    terms.sort_by_key(|term| term.kind);
    terms
}

fn suggestions(cell: &Cell) -> Vec<(Kind, String, String)> {
    let axes = cell
        .matrix
        .iter()
        .map(|(axis, value)| format!("{axis}={value}"));
    let mut found: Vec<_> = axes
        .map(|term| (Kind::Axis, term.clone(), format!("with {term}")))
        .collect();
    let os = cell.os();
    if !os.is_linux() {
        found.push((
            Kind::System,
            format!("os={}", os.as_str()),
            format!("on {}", os.title()),
        ));
    }
    if let Some(backend) = &cell.backend {
        found.push((
            Kind::Family,
            format!("backend={backend}"),
            format!("on {backend}"),
        ));
    }
    let Some(vendor) = cell.vendor else {
        return found;
    };
    found.push((
        Kind::Vendor(vendor),
        vendor.to_string(),
        format!("on {}", vendor.title()),
    ));
    if let Some(arch) = &cell.arch {
        let family = catalog::family(arch);
        found.extend(family.map(|family| {
            (
                Kind::Family,
                family.to_owned(),
                format!("on {}", family_title(family)),
            )
        }));
        found.push((Kind::Arch, arch.clone(), format!("on {arch}")));
        if let Some(sm) = arch
            .strip_prefix("sm_")
            .map(|sm| sm.trim_end_matches(char::is_alphabetic))
        {
            found.push((
                Kind::ArchRange,
                format!("sm<={sm}"),
                format!("on sm_{sm} and below"),
            ));
            found.push((
                Kind::ArchRange,
                format!("sm>={sm}"),
                format!("on sm_{sm} and above"),
            ));
        }
    }
    if let Some(version) = &cell.toolkit {
        let name = vendor.toolkit_name();
        let with = format!("with {} {version}", vendor.toolkit_title());
        found.push((
            Kind::ToolkitRange,
            format!("{name}<={version}"),
            format!("{with} and older"),
        ));
        found.push((
            Kind::ToolkitRange,
            format!("{name}>={version}"),
            format!("{with} and newer"),
        ));
        found.push((Kind::Toolkit, format!("{name}={version}"), with));
    }
    found
}

/// A GPU family's name as people write it: "Turing", "CDNA2", "Xe-HPC".
fn family_title(family: &str) -> String {
    let is_initials = family.contains("dna") || family.starts_with("gcn");
    let hyphen = family.find('-').unwrap_or(family.len());
    let cased = |(at, c): (usize, char)| {
        if at == 0 || at > hyphen || is_initials {
            c.to_ascii_uppercase()
        } else {
            c
        }
    };
    family.char_indices().map(cased).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn cell(arch: &str, toolkit: &str) -> Cell {
        let vendor = catalog::parse(arch).unwrap().0;
        let id = format!("test/{arch}/{}-{toolkit}", vendor.toolkit_name());
        let cell = serde_json::json!({"id": id, "job": "test", "vendor": vendor, "arch": arch, "archs": [arch],
            "toolkit": toolkit, "gpus": 1, "required": true, "needs": [], "why": ""});
        serde_json::from_value(cell).unwrap()
    }

    fn matrix() -> Vec<Cell> {
        let nvidia = ["sm_75", "sm_80", "sm_86", "sm_90"]
            .map(|arch| ["11.8", "12.4", "12.8"].map(|toolkit| cell(arch, toolkit)));
        nvidia
            .into_iter()
            .flatten()
            .chain(["gfx90a", "gfx942"].map(|arch| cell(arch, "6.4")))
            .collect()
    }

    fn pattern(cells: &[Cell], fails: impl Fn(&Cell) -> bool) -> Option<Pattern> {
        let (failed, passed) = cells.iter().partition(|cell| fails(cell));
        find(Spread {
            failed,
            passed,
            ..Spread::default()
        })
    }

    #[test]
    fn the_simplest_selector_is_found_and_put_in_words() {
        for (selector, text) in [
            ("amd", "fails on all AMD, passes on NVIDIA"),
            ("turing", "fails only on Turing (sm_75)"),
            ("cdna2", "fails only on CDNA2 (gfx90a)"),
            ("sm_86", "fails only on sm_86"),
            ("cuda=11.8", "fails only with CUDA 11.8"),
            ("cuda>=12.4", "fails only with CUDA 12.4 and newer"),
            ("sm<=80", "fails only on sm_80 and below"),
            ("not hopper", "fails except on Hopper (sm_90)"),
            (
                "ampere cuda=12.8",
                "fails only on Ampere (sm_80, sm_86) with CUDA 12.8",
            ),
            ("turing or amd", "fails only on Turing (sm_75) and on AMD"),
            ("all", "fails everywhere"),
        ] {
            let fails: Selector = selector.parse().unwrap();
            let expected = Pattern {
                selector: selector.to_owned(),
                text: text.to_owned(),
            };
            assert_eq!(
                pattern(&matrix(), |cell| fails.matches(cell)),
                Some(expected)
            );
        }
    }

    #[test]
    fn no_more_is_claimed_than_the_cells_show() {
        let turing = cell("sm_75", "11.8");
        let hopper = cell("sm_90", "12.8");
        let sampled = find(Spread {
            failed: vec![&turing],
            passed: vec![&hopper],
            ..Spread::default()
        });
        assert_eq!(
            sampled.unwrap().text,
            "fails only on Turing (sm_75) with CUDA 11.8"
        );
        let mi250 = cell("gfx90a", "6.4");
        let mi300 = cell("gfx942", "6.4");
        let partial = find(Spread {
            failed: vec![&mi250],
            passed: vec![&hopper],
            silent: vec![&mi300],
            ..Spread::default()
        });
        assert_eq!(partial.unwrap().text, "fails only on AMD");
    }

    #[test]
    fn a_cell_with_another_failure_is_neither_named_nor_said_to_pass() {
        let [hopper, mi250, mi300] = [("sm_90", "12.8"), ("gfx90a", "6.4"), ("gfx942", "6.4")]
            .map(|(arch, toolkit)| cell(arch, toolkit));
        let text = |failed, passed, failed_otherwise| {
            find(Spread {
                failed,
                passed,
                failed_otherwise,
                silent: vec![],
            })
            .unwrap()
            .text
        };
        assert_eq!(
            text(vec![&mi300], vec![&hopper], vec![&mi250]),
            "fails only on CDNA3 (gfx942)"
        );
        assert_eq!(
            text(vec![&mi250, &mi300], vec![], vec![&hopper]),
            "fails only on AMD"
        );
    }

    #[test]
    fn a_passed_shard_does_not_clear_its_cell() {
        let shard = |arch, n| Cell {
            id: format!("test/{arch}/cuda-12.8/shard={n}").into(),
            ..cell(arch, "12.8")
        };
        let cells = [
            shard("sm_75", 1),
            shard("sm_75", 2),
            shard("sm_90", 1),
            shard("sm_90", 2),
        ];
        assert_eq!(
            pattern(&cells, |cell| cell.id == cells[0].id)
                .unwrap()
                .selector,
            "turing"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_pattern_matches_every_failed_cell_and_no_passed_one(ran in 0..1u16 << 14, half in 0..1u16 << 14, bad: u16) {
            let numbered = matrix().into_iter().enumerate().filter(|(at, _)| (ran & half) >> at & 1 == 1);
            let (failed, passed): (Vec<_>, Vec<_>) = numbered.partition(|(at, _)| bad >> at & 1 == 1);
            let failed = failed.iter().map(|numbered| &numbered.1);
            let passed = passed.iter().map(|numbered| &numbered.1);
            let spread = Spread { failed: failed.clone().collect(), passed: passed.clone().collect(), ..Spread::default() };
            if let Some(pattern) = find(spread) {
                let selector: Selector = pattern.selector.parse().unwrap();
                prop_assert!(failed.clone().all(|cell| selector.matches(cell)), "{pattern:?}");
                prop_assert!(!passed.clone().any(|cell| selector.matches(cell)), "{pattern:?}");
            }
        }
    }
}
