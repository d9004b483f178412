//! What holds for any pipeline. `Case::plan` checks that each plan is closed over `needs`.

use std::collections::BTreeSet;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use weft_pipelines::{Cell, CellId, Description, Pipeline, Selector, SkipKind, Variant, Vendor};

use crate::support::*;

const SELECTORS: [&str; 12] = [
    "all",
    "nvidia",
    "amd",
    "gfx90a",
    "not gfx942",
    "sm>=80",
    "toolkit=newest",
    "job=j0",
    "gpus=0",
    "'amd job=j1 or turing'",
    "not cuda=11.8",
    "rocm>=7",
];
const WHENS: [&str; 6] = [
    "{labels: [Big, ÉTÉ]}",
    "{code: hip}",
    "{paths: 'docs/**'}",
    "{events: push}",
    "{labels: x}",
    "{branches: 'rel-*'}",
];
const EVENTS: [&str; 6] = [
    "pull_request",
    "merge_group",
    "push",
    "pick",
    "manual",
    "schedule",
];

/// Mostly nothing; otherwise one of `templates`, with a selector for its `S` and a condition for its `W`.
fn perhaps(templates: &'static [&'static str]) -> impl Strategy<Value = String> {
    let filled = (
        select(templates),
        select(&SELECTORS[..]),
        select(&WHENS[..]),
    );
    let filled =
        filled.prop_map(|(text, selector, when)| text.replace('S', selector).replace('W', when));
    prop_oneof![2 => Just(String::new()), 1 => filled]
}

fn job() -> impl Strategy<Value = (String, Option<Index>)> {
    let keys = (
        perhaps(&["per: toolkit,", "per: run,", "gpus: 1,"]),
        perhaps(&["only: S,", "except: S,", "requires: S,"]),
        perhaps(&[
            "when: W,",
            "optional: true,",
            "overrides: [{cells: S, when: W, shards: 2}],",
        ]),
        perhaps(&[
            "matrix: {a: [1, 2], b: [1, 2, 3]},",
            "matrix: [{cells: S, a: [1, 2]}, {b: 1}],",
            "shards: 2,",
            "matrix: {a: [x/y, -Dk=v, k=v/w/], b: ['', /]},",
        ]),
    );
    (
        keys.prop_map(|(a, b, c, d)| [a, b, c, d].join(" ")),
        any::<Option<Index>>(),
    )
}

fn pipeline() -> impl Strategy<Value = String> {
    let nvidia = subsequence(
        &[
            "sm_70",
            "sm_75",
            "sm_90a",
            "{name: sm_110, like: sm_100, build_only: true}",
        ][..],
        1..=3,
    );
    let amd = subsequence(&["gfx90a", "gfx942", "gfx1100"][..], 0..=3);
    let toolkits = (
        subsequence(&["11.8", "12.8", "13.0"][..], 0..=3),
        subsequence(&["6.4", "7.0"][..], 1..=2),
    );
    let rules = [
        perhaps(&[
            "ignore: '**'",
            "code: {cuda: '!**'}",
            "releases: {branches: main}",
        ]),
        perhaps(&[
            "guards: {amd: false}",
            "guards: {amd: {require: S}}",
            "guards: {amd: {when: W}, own: {require: S}}",
        ]),
        perhaps(&[
            "unsupported: [{cells: S, reason: r}]",
            "features: {f: {one_of: S, env: {F: 1}}}",
        ]),
        perhaps(&[
            "workarounds: [{cells: S, issue: i, skip: true}]",
            "workarounds: [{cells: S, issue: i, env: {A: 1}}]",
        ]),
    ];
    let trigger = perhaps(&[
        "pull_request: false",
        "pull_request: {cells: S, cover: each}",
        "pull_request: {cover: pairs}",
        "pull_request: {drafts: false}",
    ]);
    let text = (nvidia, amd, toolkits, vec(job(), 1..4), rules, trigger).prop_map(|(nvidia, amd, toolkits, jobs, rules, trigger)| {
        let jobs = jobs.iter().enumerate().map(|(index, (keys, need))| {
            let need = need.filter(|_| index > 0).map(|need| format!("needs: j{},", need.index(index)));
            format!("  j{index}: {{{keys} {} run: x}}\n", need.unwrap_or_default())
        });
        let [nvidia, amd, cuda, rocm] = [nvidia, amd, toolkits.0, toolkits.1].map(|list| list.join(", "));
        format!(
            "targets:\n  nvidia: {{archs: [{nvidia}], toolkits: [{cuda}]}}\n  amd: {{archs: [{amd}], toolkits: [{rocm}]}}\n\
             jobs:\n{}{}\ntriggers: {{schedule: {{name: n, cron: 0 3 * * *}}, {trigger}}}",
            jobs.collect::<String>(),
            rules.join("\n")
        )
    });
    text.prop_filter("a need has no cell", |text| {
        Pipeline::parse("p", text.as_bytes()).is_ok()
    })
}

fn description() -> impl Strategy<Value = Description> {
    const TITLES: [&str; 5] = [
        "Fix",
        "Fix a typo",
        "Tune gfx942",
        "GFX942: tune",
        "Tune sm_75",
    ];
    const LABELS: [&str; 10] = [
        "x", "X", "big", "été", "bug", "docs", "weft:amd", "WEFT:amd", "weft:?", "weft",
    ];
    (
        select(&TITLES[..]),
        vec(select(&LABELS[..]), 0..3),
        any::<bool>(),
    )
        .prop_map(|(title, labels, draft)| Description {
            title: title.to_owned(),
            labels: labels.into_iter().map(str::to_owned).collect(),
            draft,
        })
}

/// Every value of a cell, paired with itself or with each of its others.
fn combinations(cell: &Cell, pairs: bool) -> Vec<String> {
    let archs = cell.archs.iter().map(|arch| ("arch", arch.clone()));
    let toolkit = cell
        .vendor
        .map(|vendor| ("toolkit", format!("{vendor} {:?}", cell.toolkit)));
    let values: Vec<_> = archs
        .chain(toolkit)
        .chain(cell.matrix.iter().map(|(axis, it)| (&**axis, it.clone())))
        .collect();
    let all = values
        .iter()
        .flat_map(|one| values.iter().map(move |other| (one, other)));
    all.filter(|(one, other)| one == other || (pairs && one.0 != other.0))
        .map(|it| format!("{} {it:?}", cell.job))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn plans_are_deterministic_and_closed(base in pipeline(), head in pipeline(), event in select(&EVENTS[..])) {
        let planned = || case(&head).base(Some(&base)).changing(&[KERNEL]).on(event).title("gfx942").plan().0;
        prop_assert_eq!(planned(), planned());
    }

    #[test]
    fn every_planned_id_is_taken_apart_into_what_its_cell_says(base in pipeline(), head in pipeline(), event in select(&EVENTS[..])) {
        let plan = case(&head).base(Some(&base)).changing(&[KERNEL]).on(event).plan().0;
        for cell in &plan.cells {
            let key = cell.id.key();
            prop_assert_eq!(key.to_string(), cell.id.as_str());
            prop_assert_eq!(&key.job, &cell.job);
            prop_assert_eq!(key.shard, cell.shard);
            prop_assert_eq!(key.variant == Variant::Probe, cell.probe_of.is_some());
            let named_parts = usize::from(cell.arch.is_some()) + usize::from(cell.toolkit.is_some());
            prop_assert_eq!(key.target.len(), named_parts.max(usize::from(cell.vendor.is_some())));
            prop_assert_eq!(key.axes, cell.matrix.clone().into_iter().collect::<Vec<_>>());
        }
        for cell in &plan.skipped {
            prop_assert_eq!(&cell.id.key().id(), &cell.id);
            prop_assert_eq!(cell.id.job(), &cell.job);
        }
    }

    #[test]
    fn any_text_as_an_id_prints_back_the_same(text in "(/|/|=|a|é|/shard=|0|1|[+]|/probe|/base){0,8}") {
        prop_assert_eq!(CellId::from(text.as_str()).key().to_string(), text);
    }

    #[test]
    fn descriptions_that_do_not_differ_give_equal_plans(
        base in pipeline(),
        head in pipeline(),
        old in description(),
        others in vec(description(), 8),
    ) {
        let planned = |description| case(&head).base(Some(&base)).changing(&[KERNEL]).described(description).plan().0;
        let plan = planned(&old);
        let edit_one_field = |other: Description| [
            Description { title: other.title, ..old.clone() },
            Description { labels: other.labels, ..old.clone() },
            Description { draft: other.draft, ..old.clone() },
        ];
        let edits: Vec<Description> = others.into_iter().flat_map(edit_one_field).collect();
        for new in edits.iter().filter(|new| **new != old && !plan.facts.reads.differs(&old, new)) {
            prop_assert_eq!(&planned(new), &plan, "{:?}", new);
        }
    }

    #[test]
    fn every_cell_is_planned_or_skipped(text in pipeline(), event in select(&EVENTS[..])) {
        let plan = case(&text).on(event).plan();
        let ordinary = plan.ids_where(|cell| cell.probe_of.is_none());
        prop_assert_eq!(ordinary.len() + plan.0.skipped.len(), parse(&text).cell_count());
    }

    #[test]
    fn a_sample_covers_what_the_whole_does(text in pipeline(), pairs in any::<bool>()) {
        let planned = |cover: &str| {
            case(&text.replace("triggers: {", &format!("triggers: {{manual: {{cover: {cover}}}, "))).on("manual").plan().0
        };
        let (whole, sample) = (planned("all"), planned(if pairs { "pairs" } else { "each" }));
        let covered = |cells: &[Cell]| -> BTreeSet<String> {
            let selected = |cell: &&Cell| whole.cells.iter().any(|it| it.id == cell.id && !it.why.starts_with("needed by"));
            cells.iter().filter(selected).flat_map(|cell| combinations(cell, pairs)).collect()
        };
        prop_assert_eq!(covered(&sample.cells), covered(&whole.cells));
        let running: BTreeSet<_> = sample.cells.iter().map(|cell| cell.id.without_shard()).collect();
        let mut dropped = sample.skipped.iter().filter(|cell| cell.kind == SkipKind::NotSampled);
        prop_assert!(dropped.all(|cell| !running.contains(&cell.id.without_shard())));
    }

    #[test]
    fn each_takes_as_many_cells_as_the_longest_list(archs in 1..5usize, toolkits in 1..4usize, axes in vec(1..7usize, 0..3)) {
        let list = |count: usize| (0..count).join(",");
        let matrix: String = axes.iter().enumerate().map(|(axis, count)| format!("a{axis}: [{}],", list(*count))).collect();
        let rest = format!("triggers: {{pull_request: {{cover: each}}}}\njobs: {{a: {{run: x, matrix: {{{matrix}}}}}}}");
        let text = nvidia(&["75", "80", "86", "90"][..archs].join(","), &["11.8", "12.4", "13.0"][..toolkits].join(","), &rest);
        prop_assert_eq!(Some(case(&text).plan().ids().len()), axes.into_iter().chain([archs, toolkits]).max());
    }

    #[test]
    fn no_edit_within_a_cuda_change_removes_an_amd_architectures_build(base in pipeline(), head in pipeline()) {
        let guarded = |head: &str| -> BTreeSet<String> {
            let cells = case(head).base(Some(&base)).changing(&[KERNEL]).plan().0.cells.into_iter();
            cells.filter(|cell| cell.guard.is_some() && cell.vendor == Some(Vendor::Amd)).flat_map(|cell| cell.archs).collect()
        };
        prop_assert!(guarded(&base).is_subset(&guarded(&head)));
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_without_a_panic(
        text in pipeline(),
        damage in vec((any::<Index>(), 0..4usize, r"[-:,\[\]{}&*!|>'\x22#\n\t é$<=0a\\]{0,3}"), 1..4),
    ) {
        let mut bytes = text.into_bytes();
        for (place, length, filling) in damage {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + length), filling.bytes());
        }
        match Pipeline::parse("p", &bytes) {
            Ok(_) => _ = case(&String::from_utf8_lossy(&bytes)).changing(&[KERNEL]).plan(),
            Err(problems) => prop_assert!(problems.to_string().contains("--> p:"), "{}", problems),
        }
    }

    #[test]
    fn a_selector_that_parses_reads_back_the_same(text in r"((not|or|sm|cuda|job|has|amd|gfx90a|fp8|80|12\.8|[<>=|*/\[{!é]) ?){1,6}") {
        if let Ok(selector) = text.parse::<Selector>() {
            prop_assert_eq!(selector.to_string().parse(), Ok(selector));
        }
    }
}
