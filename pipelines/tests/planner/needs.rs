//! Which cells a need takes, and what passes along it.

use weft_pipelines::TextPart;

use crate::support::*;

fn after_first(keys: &str) -> String {
    format!("jobs:\n  first: {{per: run, run: x}}\n  second: {{per: run, {keys}}}")
}

#[test]
fn outputs_stay_in_parts_until_the_need_has_ended() {
    let plan = case(&after_first(
        "run: x, needs: {job: first, apart: true}, image: 'r/i:${{needs.first.tag}}',
         env: {A: '${{ commit }}-${{ needs.first.v }}', B: '${{ needs.first.v }}'},
         overrides: {cells: all, env: {B: plain}}",
    ))
    .plan();
    let spec = &plan.cell("second").spec;
    let output = |key: &str| TextPart::Output {
        job: "first".into(),
        key: key.into(),
    };
    let a = vec![TextPart::Text("c0ffee-".into()), output("v")];
    assert_eq!(spec.from_outputs.env, [("A".to_owned(), a)].into());
    assert_eq!(
        spec.from_outputs.image,
        Some(vec![TextPart::Text("r/i:".into()), output("tag")])
    );
    assert_eq!(spec.env["A"], "c0ffee-${{ needs.first.v }}");
    assert!(spec.needs_apart.contains("first"));
}

#[test]
fn what_a_need_cannot_give_is_refused() {
    for (keys, expected) in [
        (
            "needs: first, run: 'echo ${{ needs.first.v }}'",
            "the job's `env`",
        ),
        (
            "run: x, env: {A: '${{ needs.first.v }}'}",
            "add `first` to its `needs`",
        ),
        (
            "run: x, needs: first, env: {A: '${{ needs.first.outputs.v }}'}",
            "`needs.first.v`",
        ),
        ("run: x, image: {artifact: i.tar}", "needs no job"),
        (
            "run: x, needs: first, image: {artifact: ../i.tar}",
            "outside the workspace",
        ),
        (
            "run: x, needs: {job: first, match: arc}",
            "did you mean `arch`?",
        ),
        (
            "run: x, needs: [first, {job: first, apart: true}]",
            "different `apart`",
        ),
    ] {
        assert_has(errors_of(&after_first(keys)), expected);
    }
    let plan = case(&after_first(
        "run: x, needs: first, image: {artifact: i.tar}",
    ))
    .plan();
    assert!(plan.cell("second").spec.image.as_ref().unwrap().is_artifact);
}

#[test]
fn match_keeps_the_agreement_that_cells_drops() {
    let jobs = "jobs:
  wheel: {per: toolkit, run: x, matrix: {py: [a, b]}}
  build: {run: x}
  test:
    run: x
    matrix: {py: [a, b]}
    needs: [{job: wheel, cells: cuda=12.8, match: [py, arch]}, {job: build, cells: cuda=12.8, match: arch}]";
    let plan = case(&nvidia("sm_80, sm_90", "12.8, 13.0", jobs)).plan();
    assert_eq!(
        plan.needs("test/sm_90/cuda-13.0/py=b"),
        ["wheel/cuda-12.8/py=b", "build/sm_90/cuda-12.8"]
    );
}

#[test]
fn a_cell_that_lacks_a_matched_axis_takes_only_those_that_lack_it_too() {
    let text = "x-rows: &rows [{cxx: gcc}, {cxx: gcc, mode: debug}]
jobs:
  build: {per: run, run: x, matrix: *rows}
  test: {per: run, run: x, matrix: *rows, needs: {job: build, match: [cxx, mode]}}";
    let plan = case(text).plan();
    assert_eq!(plan.needs("test/cxx=gcc"), ["build/cxx=gcc"]);
    assert_eq!(
        plan.needs("test/cxx=gcc/mode=debug"),
        ["build/cxx=gcc/mode=debug"]
    );
}

#[test]
fn an_always_job_waits_only_for_the_needs_that_run() {
    let text = "unsupported: {cells: job=gone, reason: no}
jobs:
  soft: {per: run, run: x, optional: true}
  idle: {per: run, run: x, when: {labels: x}}
  gone: {per: run, run: x}
  last: {per: run, run: x, always: true, needs: [soft, idle, gone]}";
    let mut plan = case(text).plan();
    assert_eq!(plan.ids(), ["soft", "last"]);
    assert_eq!(plan.needs("last"), ["soft"]);
    assert!(!plan.cell("soft").required && plan.cell("last").spec.always);
    plan.0.keep(|cell| cell.job == "last");
    assert_eq!(
        (plan.ids(), plan.needs("last")),
        (vec!["soft", "last"], vec!["soft"])
    );

    let probed = format!(
        "triggers: {{schedule: {{name: n, cron: 0 3 * * *}}}}
workarounds: {{cells: job=last, issue: '#1', env: {{A: 1}}}}\n{text}"
    );
    assert_eq!(case(&probed).on("n").plan().needs("last/probe"), ["soft"]);
    let guarded = format!("guards: {{g: {{require: job=last}}}}\n{text}");
    assert!(
        case(text)
            .base(Some(&guarded))
            .plan()
            .needs("last")
            .is_empty()
    );
}
