//! A release's notes as Markdown.

use itertools::Itertools;
use weft_protocol::{
    ArchSupport, BenchmarkChange, BenchmarkVerdict, BuildSize, CommitRef, ReleaseBenchmark,
    ReleaseNotes, ReleaseRule, SizeChange, SupportChange,
};

use crate::analysis::figures_in_markdown;
use crate::forge::markdown::{code, prose, text_with_references as text};
use crate::platform::text::{clip, count};
use crate::releases::support;

/// The most rows of one list or table. The JSON has them all.
const MAX_ROWS: usize = 500;
const MAX_SUBJECT: usize = 200;
/// A size that moves by less than this share counts as the same, since an archive also holds the times of its files.
const LEAST_MOVE: f64 = 0.005;

/// `source` is the default branch, and `archs` are the release's own.
pub(super) fn write(
    notes: &ReleaseNotes,
    source: &str,
    archs: &[ArchSupport],
    earlier_rules: Option<&[ReleaseRule]>,
) -> String {
    let (name, since) = (text(&notes.branch), text(&notes.since));
    let mut blocks = vec![
        format!("# {name}"),
        format!(
            "The changes from {since} ({}) to {name} ({}).",
            notes.since_commit.short(),
            notes.commit.short()
        ),
    ];
    blocks.extend(
        notes
            .warnings
            .iter()
            .map(|it| format!("> **Note:** {}.", prose(it))),
    );
    let changes = [
        ("Picks".to_owned(), &notes.picks),
        (
            format!("Picks that {since} had, and {name} does not"),
            &notes.lost_picks,
        ),
        ("Other changes on the branch".to_owned(), &notes.own_commits),
        (format!("From {}", text(source)), &notes.inherited_commits),
    ];
    let sections = changes
        .into_iter()
        .map(|(heading, commits)| (heading, commit_list(commits)));
    let sections = sections.chain([
        (
            "Support gained".to_owned(),
            support_changes(&notes.gained, &since, &name),
        ),
        (
            "Support lost".to_owned(),
            support_changes(&notes.lost, &since, &name),
        ),
        (
            "Support".to_owned(),
            support::markdown(&notes.branch, &notes.commit, archs),
        ),
        (
            "Exclusions and workarounds".to_owned(),
            rules(&notes.rules, earlier_rules),
        ),
        ("Size of the binaries".to_owned(), sizes(&notes.sizes)),
        ("Benchmarks".to_owned(), benchmarks(&notes.benchmarks)),
    ]);
    let sections = sections.filter(|(_, body)| !body.is_empty());
    blocks.extend(sections.map(|(heading, body)| format!("## {heading}\n\n{}", body.trim_end())));
    blocks.join("\n\n") + "\n"
}

/// The first rows, and how many more there are.
fn lines(rows: impl Iterator<Item = String>) -> String {
    let rows = rows.collect_vec();
    let shown = rows.iter().take(MAX_ROWS).join("\n");
    match rows.len().saturating_sub(MAX_ROWS) {
        0 => shown,
        more => format!("{shown}\n\nAnd {more} more."),
    }
}

/// Nothing, if there are no rows.
fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = lines(rows.map(|row| format!("| {} |", row.join(" | "))));
    if rows.is_empty() {
        return rows;
    }
    format!(
        "| {} |\n|{}\n{rows}",
        headings.join(" | "),
        " --- |".repeat(N)
    )
}

fn commit_list(commits: &[CommitRef]) -> String {
    let item =
        |commit: &CommitRef| format!("- {} ({commit})", text(&clip(commit.title(), MAX_SUBJECT)));
    lines(commits.iter().map(item))
}

fn support_changes(changes: &[SupportChange], since: &str, name: &str) -> String {
    let row = |change: &SupportChange| {
        [
            support::arch_name(
                change.vendor,
                &change.arch,
                Some(&change.os).filter(|os| !os.is_linux()),
            ),
            support::toolkits(change.vendor, &change.toolkits),
            text(&change.before),
            text(&change.after),
        ]
    };
    table(
        ["Architecture", "Toolkit", since, name],
        changes.iter().map(row),
    )
}

fn rules(rules: &[ReleaseRule], earlier: Option<&[ReleaseRule]>) -> String {
    let is_among = |rule: &ReleaseRule, others: &[ReleaseRule]| {
        let mut others = others.iter();
        others.any(|it| (it.kind, &it.cells, &it.tests) == (rule.kind, &rule.cells, &rule.tests))
    };
    let item = |rule: &ReleaseRule, mark: &str| {
        let until = rule
            .until
            .map(|day| format!(", until {day}"))
            .unwrap_or_default();
        let (cells, effect) = (code(&rule.cells), text(&rule.effect()));
        format!("- {mark}{cells}: {effect}{until}. {}", text(&rule.reason))
    };
    let is_new = |rule| earlier.is_some_and(|earlier| !is_among(rule, earlier));
    let present = rules.iter();
    let present = present.map(|rule| item(rule, if is_new(rule) { "**New:** " } else { "" }));
    let lifted = earlier
        .into_iter()
        .flatten()
        .filter(|rule| !is_among(rule, rules));
    lines(present.chain(lifted.map(|rule| item(rule, "**No longer:** "))))
}

fn benchmarks(listed: &[ReleaseBenchmark]) -> String {
    let row = |it: &ReleaseBenchmark| {
        let BenchmarkChange {
            benchmark,
            bisection,
            ..
        } = &it.change;
        let [before, after, change, interval] = figures_in_markdown(&it.change);
        let culprit = bisection.as_ref().and_then(|it| it.culprit.as_ref());
        let since = culprit.map(|it| format!(" since {}", it.commit.short()));
        let declared = if it.declared_gpu { " (declared)" } else { "" };
        [
            text(&clip(&benchmark.name, MAX_SUBJECT)),
            text(it.cell.as_str()),
            text(it.gpu.as_deref().unwrap_or("-")) + declared,
            it.verdict.word_for(benchmark).to_owned() + &since.unwrap_or_default(),
            before,
            after,
            change,
            interval,
        ]
    };
    let [before, after, change, interval] = BenchmarkChange::FIGURES;
    let headings = [
        "Benchmark",
        "Cell",
        "GPU",
        "Result",
        before,
        after,
        change,
        interval,
    ];
    let table = table(headings, listed.iter().map(row));
    match listed
        .iter()
        .any(|it| it.verdict == BenchmarkVerdict::Unclear)
    {
        true => format!(
            "{table}\n\nAn unclear one was measured once for each release, so its runner may be all that changed."
        ),
        false => table,
    }
}

type Figure = fn(BuildSize) -> Option<u64>;
type InWords = fn(u64) -> String;
const FIGURES: [(Figure, InWords); 3] = [
    (|size| size.code_bytes, bytes),
    (|size| size.kernels, |number| number.to_string()),
    (|size| size.artifact_bytes, bytes),
];

fn sizes(changes: &[SizeChange]) -> String {
    let has_moved = |change: &&SizeChange| match change.before.zip(change.after) {
        None => true,
        Some((old, new)) => {
            let moves = |(figure, _): &(Figure, _)| share(figure(old), figure(new)).is_some();
            old.kernels != new.kernels || FIGURES.iter().any(moves)
        }
    };
    let row = |change: &SizeChange| {
        let [code_bytes, kernels, artifacts] = FIGURES.map(|(figure, words)| {
            movement(
                change.before.and_then(figure),
                change.after.and_then(figure),
                words,
            )
        });
        [text(change.cell.as_str()), code_bytes, kernels, artifacts]
    };
    let moved = changes.iter().filter(has_moved).collect_vec();
    let headings = ["Cell", "GPU code", "Kernels", "Artifacts, compressed"];
    let table = table(headings, moved.iter().copied().map(row));
    match changes.len() - moved.len() {
        0 => table,
        same if moved.is_empty() => {
            format!("The size stayed the same in {}.", count(same, "build"))
        }
        same => format!(
            "{table}\n\nIt stayed the same in {}.",
            count(same, "other build")
        ),
    }
}

/// By what share of `before` a figure moved, if that is worth saying.
fn share(before: Option<u64>, after: Option<u64>) -> Option<f64> {
    let (before, after) = (before? as f64, after? as f64);
    Some((after - before) / before.max(1.0)).filter(|share| share.abs() >= LEAST_MOVE)
}

/// "1.0 MB → 1.2 MB (+20.0%)".
fn movement(before: Option<u64>, after: Option<u64>, words: InWords) -> String {
    let [old, new] = [before, after].map(|figure| figure.map_or("-".to_owned(), words));
    match share(before, after) {
        Some(share) => format!("{old} → {new} ({:+.1}%)", share * 100.0),
        None if old == new => new,
        None => format!("{old} → {new}"),
    }
}

fn bytes(number: u64) -> String {
    let units = [(1_000_000_000, "GB"), (1_000_000, "MB"), (1000, "kB")];
    let Some((unit, name)) = units.into_iter().find(|(unit, _)| number >= *unit) else {
        return format!("{number} B");
    };
    format!("{:.1} {name}", number as f64 / unit as f64)
}
