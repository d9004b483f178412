//! Included files, templates, values with fields, and declared back ends.

use itertools::Itertools;
use weft_pipelines::{IncludedFile, Includes, Pipeline, Selector, Vendor};

use crate::support::*;

fn with_files(top: &str, files: &[(&str, &str)]) -> Result<Pipeline, String> {
    let read = |path: &str, _| {
        let (_, text) = files
            .iter()
            .find(|(name, _)| *name == path)
            .expect("it is listed");
        Ok::<_, ()>(text.as_bytes().to_vec())
    };
    let paths = files.iter().map(|(path, _)| path.to_string());
    let included: Vec<IncludedFile> = Includes::of(top.as_bytes())
        .map(|includes| includes.collect(paths, read).expect("reading cannot fail"))
        .unwrap_or_default();
    Pipeline::parse_with(".weft.yml", top.as_bytes(), &included)
        .map_err(|problems| problems.to_string())
}

const TOP: &str = "include: ci/*\ntemplates: {t: {per: run, run: x}}\njobs: {a: {extends: t}}";

#[test]
fn included_files_are_joined_in_order_of_path() {
    let files = [
        ("ci/z", "jobs: {z: {extends: t}}\nignore: x"),
        (
            "ci/b",
            "jobs: {b: {extends: t}}\nignore: src/**\nenv: {A: 1}",
        ),
        ("other", "{"),
    ];
    let case = || case_of(with_files(TOP, &files).unwrap());
    assert!(case().plan().ids().is_empty());
    let plan = case().on("push").plan();
    assert_eq!(
        (plan.ids(), plan.env("a", "A")),
        (vec!["a", "b", "z"], Some("1"))
    );
}

#[test]
fn problems_point_into_the_file_that_has_them() {
    for (text, expected) in [
        (
            "\njobs: {b: {extends: t, gpu: 1}}",
            &["ci/b:2:24", "gpu: 1}}"][..],
        ),
        (
            "jobs: {a: {run: x}}",
            &["ci/b:1:8", "first given at .weft.yml:3"],
        ),
        ("include: x", &["ci/b:1", "cannot include"]),
        ("jobs: [", &["ci/b:", "not valid YAML"]),
        ("", &["ci/b:1", "empty"]),
    ] {
        let problems = with_files(TOP, &[("ci/b", text)]).unwrap_err();
        expected.iter().for_each(|part| assert_has(&problems, part));
    }
    assert_has(errors_of(TOP), "`ci/*` in `include` matches no file");
    assert_has(errors_of("include: ../x"), "outside the repository");
    assert!(Pipeline::check_alone("p", TOP.as_bytes()).is_ok());
    assert!(Pipeline::check_alone("p", b"include: x\njbos: 1").is_err());
}

#[test]
fn included_files_share_the_limits() {
    let names = (0..300).map(|number| format!("ci/{number}")).collect_vec();
    let refusal = |count: usize, text: &str| {
        let files = names[..count].iter().map(|name| (name.as_str(), text));
        with_files(TOP, &files.collect_vec()).unwrap_err()
    };
    assert_has(refusal(300, "x-a: 1"), "limit of 256 files");
    assert_has(refusal(5, &"#".repeat(1 << 20)), "limit of 4 MiB");
    let aliases = format!(
        "x-a: &a [{}]\nx-b: [{}]",
        "1,".repeat(400),
        "*a,".repeat(400)
    );
    assert_has(refusal(2, &aliases), "250,000 nodes");
}

#[test]
fn a_job_is_laid_over_its_templates() {
    let text = "templates:
  base: {per: run, run: x, env: {A: base, B: base, C: base}, runs_on: slow, retries: 1}
  mid: {extends: base, env: {B: mid}}
  fast: {runs_on: fast}
jobs: {a: {extends: [mid, fast], env: {C: own}, retries: }}";
    let plan = case(text).plan();
    assert_eq!(
        ["A", "B", "C"].map(|name| plan.env("a", name).unwrap()),
        ["base", "mid", "own"]
    );
    let spec = &plan.cell("a").spec;
    assert_eq!(
        (spec.runs_on.join(" "), spec.retries),
        ("fast".to_owned(), 1)
    );
    assert_has(
        errors_of(&text.replace("{per: run", "{extends: mid")),
        "cycle: mid -> base -> mid",
    );
    assert_has(
        errors_of(&text.replace("[mid,", "[mud,")),
        "did you mean `mid`?",
    );
    assert_has(
        warnings_of(&text.replace(", fast]", "]")),
        "no job extends the template `fast`",
    );
}

#[test]
fn a_templates_override_need_apply_to_only_one_job() {
    let text = "targets: {nvidia: {archs: sm_90}}
guards: {amd: false}
templates: {t: {run: x, overrides: {cells: gpus>=1, gpus: 2}}}
jobs: {build: {extends: t, per: toolkit}, test: {extends: t, gpus: 1}}";
    assert_eq!(warnings_of(text), "");
    assert_has(
        errors_of(&text.replace("gpus>=1", "all")),
        "job `build` asks for GPUs",
    );
}

#[test]
fn templates_cannot_expand_without_bound() {
    let jobs = (0..100)
        .map(|number| format!("j{number}: {{extends: t}}"))
        .join(",");
    let text = format!(
        "templates: {{t: {{per: run, run: {}}}}}\njobs: {{{jobs}}}",
        "x".repeat(500_000)
    );
    assert_has(errors_of(&text), "templates expand to more than");
    let chain = (0..20)
        .map(|number| format!("t{number}: {{extends: t{}}}", number + 1))
        .join(",");
    assert_has(
        errors_of(&format!(
            "templates: {{{chain}}}\njobs: {{a: {{extends: t0}}}}"
        )),
        "limit of 16",
    );
}

#[test]
fn a_values_fields_reach_placeholders_variables_selectors_and_needs() {
    let text = "jobs:
  sdk: {per: run, run: x, matrix: {cxx: [{name: one, os: a}, {name: two, os: b}]}}
  a:
    per: run
    run: ${{ matrix.cxx.exe }}
    except: cxx.os=c
    needs: {job: sdk, match: cxx.os}
    matrix: {cxx: [{name: gcc13, exe: g++-13, os: b}, {name: cl, os: c}]}";
    let plan = case(text).plan();
    assert_eq!(plan.ids_where(|cell| cell.job == "a"), ["a/cxx=gcc13"]);
    let cell = plan.cell("a/cxx=gcc13");
    assert_eq!(cell.spec.run, ["g++-13"]);
    assert_eq!(cell.spec.env["WEFT_MATRIX_CXX_EXE"], "g++-13");
    assert_eq!(plan.needs("a/cxx=gcc13"), ["sdk/cxx=two"]);
    assert!("cxx.exe=g++*".parse::<Selector>().unwrap().matches(cell));
    assert_has(errors_of(&text.replace("name: cl, ", "")), "needs `name`");
    assert_has(
        errors_of(&text.replace("{cxx: [{name: gcc", "{cxx_os: x, cxx: [{name: gcc")),
        "one variable",
    );
}

const BACKENDS: &str = "targets:
  nvidia: {archs: sm_90, when: {code: cuda}}
  vulkan: {backend: true, code: vk/**, when: {code: vulkan}, gpus: any}
  musa: {backend: true, archs: [mp_21, {name: mp_22, build_only: true}], when: {labels: musa}}
guards: {amd: false, vk: {when: {code: vulkan}, require: vulkan gpus=0}}
jobs:
  build: {run: x, binaries: build}
  test: {run: x, gpus: 1, needs: build}";

#[test]
fn a_back_end_has_its_own_cells_and_code() {
    let plan = case(BACKENDS).changing(&[("vk/a.comp", "")]).plan();
    assert_eq!(plan.ids(), ["build/vulkan", "test/vulkan"]);
    let (build, test) = (plan.cell("build/vulkan"), plan.cell("test/vulkan"));
    assert!(!build.is_gpu_build() && !build.proves_its_archs() && build.spec.runs_on.is_empty());
    assert_eq!(
        (test.vendor, test.backend.as_deref()),
        (None, Some("vulkan"))
    );
    assert_eq!(
        (&test.archs, &test.spec.runs_on),
        (&vec!["vulkan".to_owned()], &vec!["vulkan".to_owned()])
    );
    assert_eq!(test.spec.gpu_vendors, Vendor::ON_LINUX);
    assert_eq!(test.spec.env["WEFT_VENDOR"], "vulkan");
    assert!(
        case(BACKENDS)
            .changing(&[("vk/README.md", "")])
            .plan()
            .ids()
            .is_empty()
    );

    let plan = case(BACKENDS).label("weft:musa").plan();
    assert_eq!(plan.ids(), ["build/mp_21", "build/mp_22", "test/mp_21"]);
    assert!(plan.cell("test/mp_21").spec.gpu_vendors.is_empty());
    assert!(
        "backend=mp_21"
            .parse::<Selector>()
            .unwrap()
            .matches(plan.cell("test/mp_21"))
    );
    assert_eq!(parse(BACKENDS).targets_on(Some("main")).len(), 1);
}

#[test]
fn a_change_cannot_take_its_files_out_of_a_back_ends_guard() {
    let head = BACKENDS.replace("vk/**", "elsewhere/**");
    let plan = case(&head)
        .base(Some(BACKENDS))
        .changing(&[("vk/a.comp", "")])
        .plan();
    assert_eq!(plan.guarded(), ["build/vulkan"]);
    assert_has(plan.warnings(), "edits `code`");
}

#[test]
fn a_back_end_is_declared_on_purpose_under_a_name_of_its_own() {
    for (from, to, expected) in [
        ("nvidia:", "nvidai:", "did you mean `nvidia`?"),
        ("musa: {backend: true,", "musa: {", "add `backend: true`"),
        ("mp_21", "sm_90", "already means something else"),
        ("mp_21", "vulkan", "already means something else"),
        ("{labels: musa}", "{code: musa}", "give that back end `code"),
        (
            "gpus: any",
            "gpus: 1",
            "use one of: nvidia, amd, intel, apple, any",
        ),
    ] {
        assert_has(errors_of(&BACKENDS.replace(from, to)), expected);
    }
}
