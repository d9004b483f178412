//! What can never run, and the features and workarounds of what can.

use crate::support::*;

#[test]
fn the_first_reason_wins_and_no_label_brings_a_cell_back() {
    let rest = "jobs: {t: {gpus: 1, run: x}}
unsupported: [{cells: sm>=90, reason: not yet}]
workarounds: [{cells: all, issue: '#7', skip: true}]";
    let archs = "sm_80, {name: sm_86, build_only: true}, {name: sm_90, build_only: true}, sm_100";
    let plan = case(&nvidia(archs, "11.8", rest))
        .label("weft:all")
        .title("sm_80 sm_86 sm_90 sm_100")
        .plan();
    assert_eq!(
        plan.skipped("t/sm_100/cuda-11.8"),
        "incompatible: sm_100 needs CUDA 12.8 or newer"
    );
    assert_eq!(plan.skipped("t/sm_90/cuda-11.8"), "unsupported: not yet");
    assert_eq!(
        plan.skipped("t/sm_86/cuda-11.8"),
        "build_only: sm_86 is build_only: built, not run"
    );
    assert_eq!(
        plan.skipped("t/sm_80/cuda-11.8"),
        "workaround: skipped by the workaround for #7"
    );
    assert_has(
        plan.warnings(),
        "the label `weft:all` matches no cell that can run",
    );
}

#[test]
fn a_requirement_names_its_minimum_and_leaves_other_vendors_alone() {
    let pipeline = |requires: &str| {
        let targets = "targets: {nvidia: {archs: [sm_75, sm_89], toolkits: [10.2, 11.8, 12.1]}, amd: {archs: gfx90a}}";
        case(&format!(
            "{targets}\njobs: {{a: {{run: x, requires: {requires}}}}}"
        ))
        .plan()
    };
    assert_eq!(
        pipeline("ptx>=7.0").skipped("a/sm_75/cuda-10.2"),
        "incompatible: a requires ptx>=7.0 (CUDA 11.0 or newer)"
    );
    let fp8 = pipeline("has=fp8");
    assert_eq!(fp8.ids(), ["a/sm_89/cuda-12.1", "a/gfx90a"]);
    assert_has(fp8.skipped("a/sm_89/cuda-11.8"), "CUDA 12.1 or newer");
    assert_has(fp8.skipped("a/sm_75/cuda-12.1"), "sm_89 or higher");
    assert_eq!(
        pipeline("[sm>=80 cuda>=12, cdna3]").ids(),
        ["a/sm_89/cuda-12.1"]
    );
}

#[test]
fn a_cell_needs_what_remains_and_is_ruled_out_if_nothing_does() {
    let rest = "jobs:
  build: {run: x}
  test: {run: x, needs: build}
  pack: {run: x, needs: test}
  report: {per: run, run: x, needs: test}
unsupported: [{cells: job=build turing, reason: too old}]";
    let plan = case(&nvidia("sm_75, sm_80", "12.8", rest)).plan();
    assert_eq!(
        plan.skipped("test/sm_75/cuda-12.8"),
        "needs: needs build/sm_75/cuda-12.8, which is ruled out: too old"
    );
    assert_has(
        plan.skipped("pack/sm_75/cuda-12.8"),
        "needs: needs test/sm_75/cuda-12.8",
    );
    assert_eq!(plan.needs("report"), ["test/sm_80/cuda-12.8"]);
}

#[test]
fn a_cell_per_toolkit_is_judged_one_architecture_at_a_time() {
    let rest = "jobs:
  build:
    per: toolkit
    run: x
    except: sm_60
    requires: sm>=70
    overrides: [{cells: sm_100, env: {NEW: 1}}]
  test: {run: x, needs: build, except: sm_60}
unsupported: [{cells: job=build turing, reason: too old}]
workarounds: [{cells: job=build sm_86, issue: i, skip: true}, {cells: sm_80, issue: j, env: {SLOW: 1}}]";
    let plan = case(&nvidia(
        "sm_60, sm_61, sm_75, sm_80, sm_86, sm_100",
        "10.2, 12.4, 12.8",
        rest,
    ))
    .plan();
    assert_eq!(
        plan.env("build/cuda-12.8", "WEFT_ARCH"),
        Some("sm_80;sm_100")
    );
    assert_eq!(
        [
            plan.env("build/cuda-12.8", "NEW"),
            plan.env("build/cuda-12.4", "NEW")
        ],
        [Some("1"), None]
    );
    assert_eq!(plan.env("build/cuda-12.4", "SLOW"), Some("1"));
    assert_has(
        &plan.cell("build/cuda-12.4").why,
        "sm_100 (sm_100 needs CUDA 12.8 or newer)",
    );
    assert_has(plan.skipped("build/cuda-10.2"), "incompatible: ");
    assert_eq!(
        plan.skipped("test/sm_75/cuda-12.8"),
        "needs: needs build/cuda-12.8, which leaves it out: too old"
    );
}

#[test]
fn like_admits_a_new_name_and_lends_it_selectors_but_no_hardware() {
    let rest = "jobs: {a: {run: x, gpus: 1, only: sm_120}, b: {run: x, only: sm_130}}";
    let plan = case(&nvidia("sm_90, {name: sm_130, like: sm_120}", "14.0", rest)).plan();
    assert_eq!(plan.ids(), ["a/sm_130/cuda-14.0", "b/sm_130/cuda-14.0"]);
    assert_eq!(
        plan.env("a/sm_130/cuda-14.0", "CUDAARCHS"),
        Some("130-real")
    );
    assert_has(plan.warnings(), "CUDA 14.0 is newer than the catalog");
}

#[test]
fn official_support_only_warns() {
    let plan = case("targets: {amd: {archs: gfx950, toolkits: 6.4}}\njobs: {a: {run: x}}").plan();
    assert_eq!(plan.ids(), ["a/gfx950/rocm-6.4"]);
    assert_has(
        plan.warnings(),
        "ROCm 6.4 does not officially support gfx950",
    );
}

#[test]
fn a_feature_takes_the_newest_toolkit_and_then_the_first_architecture() {
    let rest = "jobs: {build: {run: x}, test: {run: x, gpus: 1, needs: build}}
triggers: {pull_request: {cover: each}}
unsupported: [{cells: sm_89, reason: r}]
features: {f: {one_of: not turing, env: {ON: 1}}}";
    let archs = "sm_70, sm_75, {name: sm_100, build_only: true}, sm_89, sm_90, sm_80";
    let pipeline = nvidia(archs, "12.8, 13.0, 12.10", rest);
    for change in [
        case(&pipeline),
        case(&pipeline).changing(&[KERNEL]).title("sm_80"),
        case(&pipeline).on("push"),
    ] {
        let plan = change.plan();
        assert_eq!(
            plan.ids_where(|cell| cell.spec.env.contains_key("ON")),
            ["build/sm_90/cuda-13.0", "test/sm_90/cuda-13.0"]
        );
    }
}

const WORKAROUNDS: &str = "targets: {amd: {archs: [gfx908, gfx90a, gfx942]}}
triggers: {schedule: [{name: nightly, cron: 0 3 * * *}]}
jobs: {build: {run: x}, pack: {run: x, needs: build}, test: {run: x, gpus: 1, needs: pack}}
workarounds:
  - {cells: gfx90a job=test, issue: '#1', until: 2027-01-14, env: {ASM: 0}, expect_failure: 'conv.*'}
  - {cells: gfx942 not job=pack, issue: '#2', until: 2027-01-15, skip: true}";

#[test]
fn a_workaround_past_its_date_still_applies_and_warns() {
    let plan = case(WORKAROUNDS).plan();
    assert_eq!(
        plan.ids_where(|cell| cell.spec.env.contains_key("ASM") || cell.probe_of.is_some()),
        ["test/gfx90a"]
    );
    assert!(plan.cell("test/gfx90a").workarounds[0].expects_failure_of("conv.asm_3x3"));
    assert_eq!(plan.0.warnings.len(), 1);
    assert_has(
        plan.warnings(),
        ".weft.yml:5:50: the workaround for #1 expired on 2027-01-14",
    );
}

#[test]
fn a_schedule_probes_each_affected_cell_without_its_workarounds() {
    let plan = case(WORKAROUNDS).on("schedule").plan();
    let probes = [
        "build/gfx942/probe",
        "pack/gfx942/probe",
        "test/gfx90a/probe",
        "test/gfx942/probe",
    ];
    assert_eq!(plan.ids_where(|cell| !cell.required), probes);
    assert_eq!(
        [
            plan.needs("test/gfx90a/probe"),
            plan.needs("test/gfx942/probe")
        ],
        [["pack/gfx90a"], ["pack/gfx942/probe"]]
    );
    let probe = plan.cell("test/gfx90a/probe");
    assert_eq!(
        (probe.spec.env.get("ASM"), probe.workarounds.len()),
        (None, 0)
    );
    assert_eq!(probe.probe_of, Some("test/gfx90a".into()));
    assert_has(plan.skipped("test/gfx942"), "workaround: ");
}
