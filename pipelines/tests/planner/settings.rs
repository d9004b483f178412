//! Steps, resources, history, `per: vendor`, `unless` and `on_request`.

use weft_pipelines::{Resources, Selector, Vendor};

use crate::support::*;

fn job(keys: &str) -> String {
    format!("{TWO_VENDORS}jobs: {{a: {{{keys}}}}}")
}

#[test]
fn a_job_that_uses_no_later_key_is_stored_without_them() {
    let spec = serde_json::to_value(&case(&job("per: run, run: x")).plan().cell("a").spec).unwrap();
    let mut keys: Vec<&str> = spec
        .as_object()
        .unwrap()
        .keys()
        .map(String::as_str)
        .collect();
    keys.sort_unstable();
    assert_eq!(
        keys.join(" "),
        "artifacts cache checkout cpu env gpus image os own_toolkit reports retries run runs_on secrets shell \
         silence_secs timeout_secs"
    );
}

#[test]
fn steps_keep_their_names_though_one_is_left_empty() {
    let plan = case(&job(
        "per: run, run: ['${{ arch }}', x, {name: 'On ${{ commit }}', run: y}]",
    ))
    .plan();
    let spec = &plan.cell("a").spec;
    assert_eq!(spec.run, ["x", "y"]);
    assert_eq!(spec.step_names, ["", "On c0ffee"]);
}

#[test]
fn a_vendors_cell_has_resources_and_no_architecture() {
    let text = job("per: vendor, run: x, gpus: 1, cpus: 8, memory: 1.5GiB, gpu_memory: 80GB");
    let plan = case(&text).title("sm_90 gfx942").plan();
    assert_eq!(plan.ids(), ["a/nvidia"]);
    let cell = plan.cell("a/nvidia");
    assert_eq!(
        cell.spec.resources,
        Resources {
            cpus: 8,
            memory_mib: 1536,
            gpu_memory_mib: 76_293
        }
    );
    assert!(cell.vendor == Some(Vendor::Nvidia) && cell.archs.is_empty() && cell.toolkit.is_none());
    assert_eq!(plan.env("a/nvidia", "CUDAARCHS"), None);
    let matches = |text: &str| text.parse::<Selector>().unwrap().matches(cell);
    assert!(matches("nvidia") && !matches("sm_90") && !matches("amd"));
}

#[test]
fn a_vendors_cell_needs_its_vendors_and_is_no_build_for_the_guard() {
    let text = format!(
        "{TWO_VENDORS}jobs: {{image: {{per: vendor, run: x}}, test: {{gpus: 1, run: x, needs: image}}}}"
    );
    let plan = case(&text).changing(&[KERNEL]).plan();
    assert_eq!(plan.needs("test/gfx942/rocm-6.4"), ["image/amd"]);
    assert!(plan.guarded().contains(&"test/gfx942/rocm-6.4"));
}

#[test]
fn mistakes_name_the_key_that_mends_them() {
    for (keys, expected) in [
        ("run: x, memory: 64", "with its unit"),
        ("run: x, memory: 1e99GiB", "not a size"),
        ("run: x, gpu_memory: 8GiB", "add `gpus: 1`"),
        ("run: x, per: run, gpus: 1", "`per: vendor`"),
        (
            "run: x, checkout: {depth: 0}",
            "in `checkout`; did you mean `history`?",
        ),
        (
            "run: x, checkout: {history: true, paths: a}",
            "with `paths`",
        ),
        (
            "run: x, checkout: {history: true}, reuse: inputs",
            "`reuse: inputs`",
        ),
        ("run: [{name: a}]", "a step needs `run`"),
    ] {
        assert_has(errors_of(&job(keys)), expected);
    }
}

#[test]
fn check_warns_of_variables_that_stay_text_and_of_systems_with_no_worker() {
    let warnings = |keys: &str| warnings_of(&job(&format!("per: run, run: x, {keys}")));
    assert_eq!(
        warnings("env: {PATH: '/x:$PATH:${PATH}', RPATH: $ORIGIN, COST: $X}"),
        ""
    );
    assert_has(
        warnings("env: {PATH: '$HOME/bin:$PATH'}"),
        "`$HOME` stays as text",
    );
    assert_has(
        warnings("os: '${{ matrix.os }}', matrix: {os: [linux, macOS, osx]}"),
        "no worker has the `os` `osx`",
    );
    assert_has(warnings("os: ubuntu-latest"), "write `linux`");
    assert_has(warnings("env: {WEFT_WORKSPACE: /x}"), "this is ignored");
    assert_has(
        warnings("os: windows, image: builder"),
        "Windows workers run no containers",
    );
}

#[test]
fn unless_leaves_a_job_out_but_never_by_paths_that_do_not_narrow() {
    let text = job(
        "per: run, run: x, when: {unless: [{paths: src/**}, {labels: Skip}, {events: manual}]}",
    );
    let docs = || case(&text).changing(&[("a.txt", "")]);
    assert_eq!(docs().plan().ids(), ["a"]);
    assert_has(
        case(&text).plan().skipped("a"),
        "its `unless` holds, as src/util.c changed",
    );
    assert!(docs().label("skip").plan().ids().is_empty());
    assert!(docs().on("manual").plan().ids().is_empty());
    assert_eq!(case(&text).on("push").plan().ids(), ["a"]);
    assert_eq!(case(&text).unreadable().plan().ids(), ["a"]);
    assert!(docs().plan().0.facts.reads.labels.contains("skip"));
}

#[test]
fn a_job_on_request_runs_only_by_name_or_need() {
    let text = job("only: sm_90, run: x, on_request: true");
    let (id, asked) = ("a/sm_90/cuda-12.8", |label| case(&text).label(label).plan());
    for idle in [
        asked("weft:all"),
        asked("weft:sm_90"),
        case(&text).base(None).title("sm_90").plan(),
    ] {
        assert_has(idle.skipped(id), "only on request");
    }
    assert_eq!(asked("weft:job=a").ids(), [id]);
    assert_eq!(asked("weft:a/sm_90/*").ids(), [id]);
    let needed = text.replace("jobs: {", "jobs: {b: {per: run, run: x, needs: a}, ");
    assert_eq!(case(&needed).plan().ids(), [id, "b"]);
}

#[test]
fn on_windows_a_script_names_a_variable_in_any_case() {
    let names_commit = |os: &str| {
        let text = job(&format!("per: run, os: {os}, run: echo $env:weft_commit"));
        let plan = case(&text).plan();
        plan.cell(plan.ids()[0]).spec.mentions("WEFT_COMMIT")
    };
    assert_eq!(["windows", "linux"].map(names_commit), [true, false]);
}
