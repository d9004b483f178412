//! Cells on Windows and macOS, and Apple's GPU as a target.

use weft_pipelines::{Names, Os, Selector, Vendor};

use crate::support::*;

const SYSTEMS: &str = "targets: {nvidia: {archs: [sm_75, sm_90]}, apple: {archs: [M2, {name: m9, like: m5}], toolkits: [16.2]}}
unsupported: [{cells: sm_75 os=windows, reason: Dropped}]
jobs:
  test: {run: x, gpus: 1, binaries: a}
  dll: {run: x, only: nvidia, os: Windows}
  pack: {run: x, per: run, matrix: {host: [linux, windows, macos]}, os: '${{ matrix.host }}', except: macos}
  sign: {run: x, per: vendor, overrides: [{cells: nvidia, os: windows}, {cells: os=windows, env: {TOOL: signtool}}]}";

fn selected(pipeline: &str, selector: &str) -> Vec<String> {
    let names = Names::of_pipeline(&parse(pipeline));
    let selector = Selector::for_plan(selector, &names).expect("a valid selector");
    let plan = case(pipeline).plan();
    let ids = plan.ids_where(|cell| selector.matches(cell));
    ids.into_iter().map(str::to_owned).collect()
}

#[test]
fn selectors_tell_systems_apart_and_ids_do_not_change_for_it() {
    assert_eq!(
        selected(SYSTEMS, "os=windows"),
        ["dll/sm_90", "pack/host=windows", "sign/nvidia"]
    );
    assert_eq!(
        selected(SYSTEMS, "macOS"),
        ["test/m2/xcode-16.2", "test/m9/xcode-16.2", "sign/apple"]
    );
    assert_eq!(
        selected(SYSTEMS, "sm_75 or linux pack"),
        ["test/sm_75", "pack/host=linux"]
    );
    assert_eq!(
        selected(SYSTEMS, "apple8 xcode>=16"),
        ["test/m2/xcode-16.2"]
    );
    let plan = case(SYSTEMS).plan();
    assert_has(plan.skipped("dll/sm_75"), "Dropped");
    assert_eq!(plan.env("sign/nvidia", "TOOL"), Some("signtool"));
    assert_eq!(plan.cell("dll/sm_90").headings(), ["sm_90 on Windows"]);
    let on_apple = plan.cell("test/m2/xcode-16.2");
    assert_eq!(
        (on_apple.vendor, on_apple.headings()),
        (Some(Vendor::Apple), vec!["m2 on macOS".to_owned()])
    );
    assert!(!on_apple.proves_its_archs());
    assert_eq!(
        selected(SYSTEMS, &Os::selector_for("sm_90 on Windows")),
        ["dll/sm_90"]
    );
}

#[test]
fn a_branch_has_each_target_on_each_system_of_its_vendor() {
    let targets = parse(SYSTEMS).targets_on(None);
    let found = targets
        .iter()
        .map(|it| (it.os.heading(&it.arch), it.ruled_out.is_some()));
    let expected = [
        ("sm_75", false),
        ("sm_75 on Windows", true),
        ("sm_90", false),
        ("sm_90 on Windows", false),
        ("m2 on macOS", false),
        ("m9 on macOS", false),
    ];
    assert_eq!(
        Vec::from_iter(found),
        expected.map(|(name, is_out)| (name.to_owned(), is_out))
    );
}

#[test]
fn a_pipeline_that_uses_these_words_for_its_own_things_keeps_its_meaning() {
    let pipeline = "targets: {apple: {backend: true, archs: [m1, m2], gpus: any}}
unsupported: [{cells: os=linux, reason: Of the axis alone}, {cells: m2, reason: Of the back end}]
jobs:
  test: {run: x, gpus: 1, only: apple}
  windows: {run: x, per: run}
  pack: {run: x, per: run, matrix: {os: [linux, bsd]}}";
    let plan = case(pipeline).plan();
    assert_eq!(plan.ids(), ["test/m1", "windows", "pack/os=bsd"]);
    let test = plan.cell("test/m1");
    assert_eq!((test.vendor, test.os()), (None, Os::default()));
    assert_eq!(test.headings(), ["m1"]);
    assert_eq!(test.spec.gpu_vendors, Vendor::ON_LINUX);
    assert_eq!(selected(pipeline, "windows"), ["windows"]);
    assert_eq!(selected(pipeline, "os=linux|bsd"), ["pack/os=bsd"]);
}

#[test]
fn a_selector_of_an_axis_named_os_means_the_same_once_it_is_stored() {
    let pipeline =
        "jobs: {a: {run: x, per: run, matrix: {os: [linux, rhel]}}, b: {run: x, per: run}}";
    let typed = Selector::for_plan("not os=linux", &Names::of_pipeline(&parse(pipeline))).unwrap();
    let stored: Selector = typed.to_string().parse().unwrap();
    assert_eq!(
        case(pipeline).plan().ids_where(|cell| stored.matches(cell)),
        ["a/os=rhel", "b"]
    );
    assert_eq!(selected(pipeline, &typed.to_string()), ["a/os=rhel", "b"]);
}

#[test]
fn a_build_on_windows_does_not_satisfy_the_amd_guard_for_linux() {
    let with = |jobs: &str| {
        format!(
            "targets: {{amd: {{archs: [gfx90a]}}}}\njobs: {{win: {{run: x, os: windows}}, {jobs}}}"
        )
    };
    let plan = case(&with(""))
        .base(Some(&with("build: {run: x}")))
        .changing(&[KERNEL])
        .plan();
    assert_eq!(plan.guarded(), ["build/gfx90a", "win/gfx90a"]);
    let plan = case(&with("test: {run: x, gpus: 1}"))
        .changing(&[KERNEL])
        .plan();
    assert_eq!(plan.guarded(), ["win/gfx90a", "test/gfx90a"]);
}

#[test]
fn a_sample_has_each_value_on_each_system() {
    let pipeline = "targets: {nvidia: {archs: [sm_80, sm_90], toolkits: [12.6, 12.8]}}
triggers: {pull_request: {cover: each}}
jobs: {build: {run: x, overrides: [{cells: sm_90 cuda=12.6, os: windows}]}}";
    let plan = case(pipeline).plan();
    assert_eq!(
        plan.ids_where(|cell| !cell.os().is_linux()),
        ["build/sm_90/cuda-12.6"]
    );
    let on_linux = plan.ids_where(|cell| cell.os().is_linux());
    assert!(
        on_linux.contains(&"build/sm_80/cuda-12.6") && on_linux.contains(&"build/sm_90/cuda-12.8")
    );
}

#[test]
fn a_need_that_mixes_the_artifacts_of_systems_is_warned_of() {
    let warnings = |need: &str| {
        warnings_of(&format!(
            "jobs:
  build: {{run: x, per: run, artifacts: out, matrix: {{os: [linux, windows]}}, os: '${{{{ matrix.os }}}}'}}
  test: {{run: x, per: run, needs: {need}}}"
        ))
    };
    assert_has(warnings("build"), "give the need `cells: os=linux`");
    assert!(!warnings("{job: build, cells: os=linux}").contains("several systems"));
}
