//! Turns what is known of a cell's benchmarks into its report.

use std::collections::HashSet;

use itertools::Itertools;
use weft_model::benchmarks::rounds::{Judged, Judgement};
use weft_protocol::{BenchmarkChange, BenchmarkCounts, BenchmarkVerdict, Benchmarks, RunId, Sha};

use super::comparisons::Compared;
use crate::platform::text::{count, list};

/// The most benchmarks in each list of a report.
const MAX_LISTED: usize = 100;

/// A report with nothing to list.
pub(super) fn settled(why: impl Into<String>) -> Benchmarks {
    Benchmarks {
        settled: true,
        why: why.into(),
        ..Benchmarks::default()
    }
}

/// For a cell whose comparison has not ended. That has no `run` until it has been started.
pub(super) fn waiting(base: Sha, suspects: &[BenchmarkChange], run: Option<RunId>) -> Benchmarks {
    let by = run.map(|run| format!(" in run {run}")).unwrap_or_default();
    Benchmarks {
        why: format!(
            "{}, so the change and {} are being compared{by}.",
            suspicion(suspects),
            base.short()
        ),
        base: Some(base),
        confirmation: run,
        ..Benchmarks::default()
    }
}

/// For a cell that has no comparison, because of `why`. What history suspects stays unclear.
pub(super) fn unconfirmed(base: Sha, suspects: &[BenchmarkChange], why: &str) -> Benchmarks {
    let why = format!(
        "{}, and no comparison with {} could be made: {}.",
        suspicion(suspects),
        base.short(),
        why.trim_end_matches('.')
    );
    Benchmarks {
        base: Some(base),
        unclear: largest(suspects.iter().cloned()),
        counts: BenchmarkCounts {
            unclear: suspects.len() as u32,
            ..BenchmarkCounts::default()
        },
        ..settled(why)
    }
}

/// For a cell whose comparison has given values. Its `suspects` were measured on `gpu`.
///
/// A suspect stays unclear if the comparison left it out, or cleared it only on another GPU product.
pub(super) fn compared(
    base: Sha,
    compared: &Compared,
    suspects: &[BenchmarkChange],
    gpu: Option<&str>,
) -> Benchmarks {
    let judged = compared.rounds.judge();
    let all = |wanted| judged.iter().filter(move |it| it.judgement == wanted);
    let is_elsewhere = compared.gpu.as_deref() != gpu;
    let answered = judged
        .iter()
        .filter(|it| !is_elsewhere || it.judgement != Judgement::Unchanged);
    let answered: HashSet<_> = answered.map(|it| it.benchmark).collect();
    let left = suspects
        .iter()
        .filter(|it| !answered.contains(&it.benchmark))
        .cloned()
        .collect_vec();
    let why_left = match (left.len(), gpu.filter(|_| is_elsewhere)) {
        (0, _) => String::new(),
        (number, Some(gpu)) => format!(" On {gpu}, {}.", so_many_are(number, "still unclear")),
        (number, None) => format!(
            " Of those that the base did not measure, {}.",
            so_many_are(number, "unclear")
        ),
    };
    let counts = BenchmarkCounts {
        slower: all(Judgement::Slower).count() as u32,
        faster: all(Judgement::Faster).count() as u32,
        unclear: (all(Judgement::Unclear).count() + left.len()) as u32,
    };
    let rounds = compared.rounds.count();
    let on = compared.gpu.as_ref().map(|gpu| format!(" on one {gpu}"));
    let why_unclear = compared
        .why
        .as_ref()
        .filter(|_| counts.unclear as usize > left.len());
    let why_unclear = why_unclear.map(|why| format!(": {}", why.trim_end_matches('.')));
    let why = format!(
        "Of {}, {}, after {} against {}{}{}.{why_left}",
        count(judged.len(), "benchmark"),
        in_words(&judged),
        count(rounds, "round"),
        base.short(),
        on.unwrap_or_default(),
        why_unclear.unwrap_or_default()
    );
    Benchmarks {
        settled: true,
        why,
        base: Some(base),
        confirmation: Some(compared.run),
        rounds: rounds as u32,
        gpu: compared.gpu.clone(),
        declared_gpu: compared.declared_gpu,
        slower: largest(all(Judgement::Slower).map(change)),
        faster: largest(all(Judgement::Faster).map(change)),
        unclear: largest(all(Judgement::Unclear).map(change).chain(left)),
        counts,
    }
}

fn suspicion(suspects: &[BenchmarkChange]) -> String {
    match suspects.len() {
        0 => "The cell has no history on this kind of runner".to_owned(),
        1 => "1 benchmark differs from its history".to_owned(),
        many => format!("{many} benchmarks differ from their history"),
    }
}

/// "2 are slower and 1 is unclear".
fn in_words(judged: &[Judged]) -> String {
    let words = judged.iter().filter_map(|it| {
        let verdict = match it.judgement {
            Judgement::Slower => BenchmarkVerdict::Slower,
            Judgement::Faster => BenchmarkVerdict::Faster,
            Judgement::Unclear => BenchmarkVerdict::Unclear,
            Judgement::Unchanged => return None,
        };
        Some((verdict, verdict.word_for(it.benchmark)))
    });
    let counted = words.sorted().dedup_with_count();
    let parts = counted.map(|(number, (_, word))| so_many_are(number, word));
    match parts.collect_vec() {
        parts if parts.is_empty() => "none has changed".to_owned(),
        parts => list(&parts, parts.len()),
    }
}

/// "1 is slower", "2 are slower".
pub(super) fn so_many_are(number: usize, word: &str) -> String {
    format!("{number} {} {word}", if number == 1 { "is" } else { "are" })
}

fn change(judged: &Judged) -> BenchmarkChange {
    let is_finite = |range: &[f64; 2]| range.iter().all(|end| end.is_finite());
    BenchmarkChange {
        benchmark: judged.benchmark.clone(),
        before: judged.before,
        after: judged.after,
        ratio: judged.ratio.is_finite().then_some(judged.ratio),
        interval: judged.interval.filter(is_finite),
        bisection: None,
    }
}

fn largest(changes: impl Iterator<Item = BenchmarkChange>) -> Vec<BenchmarkChange> {
    let changes = changes.sorted_by(|one, other| other.size().total_cmp(&one.size()));
    changes.take(MAX_LISTED).collect()
}
