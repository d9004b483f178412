//! `benchmarks` and `benchmark_budget`.

use crate::support::*;

fn job(keys: &str) -> String {
    nvidia(
        "sm_80, sm_90",
        "12.8",
        &format!("jobs: {{a: {{run: x, {keys}}}}}"),
    )
}

#[test]
fn an_override_changes_the_files_and_the_budget_of_its_cells() {
    let text = job(
        "benchmarks: '${{ arch }}.json', overrides: [{cells: sm_90, benchmarks: [out], benchmark_budget: 2h}]",
    );
    let plan = case(&text).plan();
    let of = |id| {
        let spec = &plan.cell(id).spec;
        (
            spec.benchmark_files.join(" "),
            spec.benchmark_budget().as_secs(),
        )
    };
    assert_eq!(of("a/sm_80/cuda-12.8"), ("sm_80.json".to_owned(), 30 * 60));
    assert_eq!(of("a/sm_90/cuda-12.8"), ("out".to_owned(), 2 * 60 * 60));
    assert_eq!(warnings_of(&text), "");
}

#[test]
fn mistakes_are_named() {
    assert_has(
        errors_of(&job("benchmarks: [b.json], split: ls")),
        "has `split`",
    );
    assert_has(errors_of(&job("benchmarks: [/tmp/b.json]")), "workspace");
    assert_has(
        errors_of(&job("benchmarks: [b.json], benchmark_budget: 10")),
        "add a unit",
    );
    assert_has(
        warnings_of(&job("benchmark_budget: 1h")),
        "and no `benchmarks`",
    );
    assert_has(
        warnings_of(&job(
            "benchmarks: [b.json], deploy: true, when: {events: [push]}",
        )),
        "never run again",
    );
}
