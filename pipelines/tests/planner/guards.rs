//! What the guards of one pipeline demand.

use crate::support::*;

const BUILDS: [&str; 2] = ["build/gfx90a/rocm-6.4", "build/gfx942/rocm-6.4"];

fn pipeline(rest: &str) -> String {
    format!("{TWO_VENDORS}jobs:\n  test: {{run: x, gpus: 1}}\n{rest}")
}

#[test]
fn cuda_hip_and_build_files_fire_the_guard_on_what_is_merged() {
    let pipeline = pipeline("  build: {run: x}\ntriggers: {schedule: {name: n, cron: 0 3 * * *}}");
    for file in [KERNEL, ("a.hip", ""), ("CMakeLists.txt", "")] {
        assert_eq!(
            case(&pipeline).changing(&[file]).plan().guarded(),
            BUILDS,
            "{file:?}"
        );
    }
    assert!(case(&pipeline).plan().guarded().is_empty());
    let guarded_on = |event| {
        case(&pipeline)
            .changing(&[KERNEL])
            .on(event)
            .plan()
            .guarded()
            .len()
    };
    assert_eq!(
        ["merge_group", "pick", "push", "manual", "schedule"].map(guarded_on),
        [2, 2, 0, 0, 0]
    );
    assert_eq!(
        case(&pipeline)
            .changing(&[KERNEL])
            .plan()
            .cell(BUILDS[0])
            .why,
        "AMD guard: src/add.cu is CUDA code"
    );
}

#[test]
fn nothing_that_selects_can_keep_a_guarded_cell_from_running() {
    for trigger in ["false", "{cells: nvidia, cover: each, drafts: false}"] {
        let jobs = "  gen: {per: run, run: x, optional: true}
  build: {run: x, needs: gen, optional: true, when: {paths: none, labels: amd}}";
        let pipeline = pipeline(&format!(
            "{jobs}\nignore: '**'\ntriggers: {{pull_request: {trigger}}}"
        ));
        let plan = case(&pipeline)
            .changing(&[KERNEL])
            .title("[skip ci]")
            .with(|it| it.draft = true)
            .plan();
        assert_eq!(
            plan.ids_where(|cell| cell.required),
            ["gen", BUILDS[0], BUILDS[1]]
        );
    }
}

#[test]
fn with_no_gpu_free_amd_cell_the_gpu_cells_are_guarded() {
    let tests = ["test/gfx90a/rocm-6.4", "test/gfx942/rocm-6.4"];
    for rest in [
        "",
        "  build: {run: x, only: nvidia}",
        "  build: {run: x}\nunsupported: [{cells: job=build, reason: r}]",
    ] {
        assert_eq!(
            case(&pipeline(rest)).changing(&[KERNEL]).plan().guarded(),
            tests,
            "{rest}"
        );
    }
}

#[test]
fn a_job_for_other_events_is_left_out_only_while_another_remains() {
    let release = "  wheel: {run: x, when: [{events: push}, {branches: 'rel-*'}]}\n";
    let guarded = |rest: &str| {
        case(&pipeline(rest))
            .changing(&[KERNEL])
            .plan()
            .guarded()
            .join(" ")
    };
    assert_eq!(
        guarded(&format!("{release}  build: {{run: x}}")),
        BUILDS.join(" ")
    );
    assert_eq!(
        guarded(release),
        "wheel/gfx90a/rocm-6.4 wheel/gfx942/rocm-6.4"
    );
}

#[test]
fn a_pipeline_may_change_the_guard_add_its_own_or_turn_it_off() {
    let plan = |guards: &str, file| {
        case(&pipeline(&format!("  build: {{run: x}}\n{guards}")))
            .changing(&[file])
            .plan()
    };
    assert_eq!(
        plan("guards: {amd: {require: cdna2}}", KERNEL).guarded(),
        ["test/gfx90a/rocm-6.4", BUILDS[0]]
    );
    assert_eq!(
        plan("guards: {amd: {when: {paths: '**/*.c'}}}", PLAIN).guarded(),
        BUILDS
    );
    assert_eq!(plan("code: {cuda: 'src/*.c'}", PLAIN).guarded(), BUILDS);
    assert!(plan("code: {cuda: '!src/**'}", KERNEL).guarded().is_empty());
    let off = plan("guards: {amd: false}", KERNEL);
    assert_eq!((off.guarded().len(), off.warnings().as_str()), (0, ""));
    let own = plan("guards: {old: {require: turing job=test}}", PLAIN);
    assert_eq!(
        own.cell("test/sm_75/cuda-12.8").guard.as_deref(),
        Some("old")
    );
}

#[test]
fn a_cuda_change_with_no_amd_build_plans_as_usual_and_warns() {
    let only_nvidia = nvidia("sm_80", "", "jobs: {a: {run: x}}");
    assert_has(
        case(&only_nvidia).changing(&[KERNEL]).plan().warnings(),
        "no AMD build exists",
    );
    assert_eq!(case(&only_nvidia).plan().warnings(), "");
    let ruled_out = case(&pipeline("unsupported: [{cells: amd, reason: r}]"))
        .changing(&[KERNEL])
        .plan();
    assert_eq!(ruled_out.ids().len(), 2);
    assert_has(ruled_out.warnings(), "no AMD build exists");
}

#[test]
fn check_warns_when_the_guard_has_only_gpu_cells_to_require() {
    let warns = |rest: &str| {
        let problems = weft_pipelines::Pipeline::check("p", pipeline(rest).as_bytes(), None, TODAY);
        problems
            .warnings()
            .any(|warning| warning.to_string().contains("requires AMD's GPU cells"))
    };
    assert!(warns(""));
    assert!(warns("  build: {run: x, only: nvidia}"));
    assert!(warns(
        "  build: {run: x}\nunsupported: [{cells: amd job=build, reason: r}]"
    ));
    for rest in [
        "  build: {run: x}",
        "guards: {amd: false}",
        "guards: {amd: {require: amd}}",
    ] {
        assert!(!warns(rest), "{rest}");
    }
}
