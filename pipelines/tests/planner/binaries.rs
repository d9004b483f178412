//! The keys `binaries`, `reuse: inputs`, `checkout.paths` and a need's `artifacts`.

use itertools::Itertools;
use weft_pipelines::Pipeline;

use crate::support::*;

/// Every error and warning of a pipeline for two vendors with these jobs.
fn check(jobs: &str) -> String {
    let text = format!("{TWO_VENDORS}jobs: {{{jobs}}}");
    Pipeline::check("p.yml", text.as_bytes(), None, TODAY).to_string()
}

#[test]
fn the_keys_reach_the_cell_and_all_that_a_reused_job_builds_on_is_to_repeat() {
    let jobs = "jobs:
      generate: {per: run, run: x}
      build: {needs: generate, run: x, binaries: 'out/${{ arch }}'}
      docs: {per: run, needs: generate, run: x}
      test: {needs: {job: build, artifacts: 'out/${{ arch }}'}, run: x, reuse: inputs, checkout: {paths: [tests], lfs: true}}";
    let Planned(plan) = case(&nvidia("sm_90", "12.8", jobs)).plan();
    let spec = |job: &str| &plan.cells.iter().find(|cell| cell.job == job).unwrap().spec;
    let repeatable = plan.cells.iter().filter(|cell| cell.spec.repeatable);
    assert_eq!(
        repeatable.map(|cell| &cell.job).sorted().join(" "),
        "build generate"
    );
    assert_eq!(spec("build").binaries(), ["out/sm_90"]);
    assert_eq!(spec("test").need_artifacts["build"], ["out/sm_90"]);
    assert_eq!(spec("test").checkout_paths().unwrap(), ["tests"]);
}

#[test]
fn a_guarded_job_is_warned_of_until_it_says_what_it_compiles() {
    assert!(check("build: {run: x}").contains("job `build` is guarded and has no `binaries`"));
    let only_nvidia = "build: {run: x, overrides: [{cells: nvidia, binaries: [bin]}]}";
    assert!(check(only_nvidia).contains("has no `binaries`"));
    for jobs in [
        "build: {run: x, binaries: [bin]}",
        "build: {run: x, binaries: []}",
        "build: {run: x, binaries: bin}, load: {needs: build, run: x}, test: {gpus: 1, run: x}",
    ] {
        assert!(!check(jobs).contains("binaries"), "{}", check(jobs));
    }
}

#[test]
fn each_mistake_with_them_is_named() {
    for (keys, expected) in [
        ("binaries: [/usr/lib]", "is outside the workspace"),
        ("binaries: ['C:/lib']", "is outside the workspace"),
        (r"binaries: ['..\lib']", "is outside the workspace"),
        ("binaries: ['a/[b']", "is not a valid glob"),
        ("checkout: {paths: []}", "or write `checkout: false`"),
        ("checkout: {paths: [../x]}", "is outside the workspace"),
        ("checkout: {path: [x]}", "did you mean `paths`?"),
        (
            "needs: [build, {job: build, artifacts: [a]}]",
            "needed twice",
        ),
        ("reuse: input", "did you mean `inputs`?"),
        ("reuse: inputs", "checks out every file"),
        (
            "checkout: {paths: [a]}, env: {V: $WEFT_PR_TITLE}",
            "names WEFT_PR_TITLE, which it does not get",
        ),
        ("shell: bash -l", "add `-eo pipefail` to its flags"),
    ] {
        let report = check(&format!(
            "build: {{run: x, binaries: [bin]}}, test: {{gpus: 1, run: x, {keys}}}"
        ));
        assert!(report.contains(expected), "{keys}: {report}");
    }
}
