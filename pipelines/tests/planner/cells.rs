//! Which cells a job has, what they need, and what they are given.

use weft_pipelines::{Checkout, Cpu, Pipeline};

use crate::support::*;

#[test]
fn an_id_leaves_out_the_parts_that_the_cell_lacks() {
    let pipeline = "targets: {nvidia: {archs: sm_80, toolkits: 12.8}, intel: {archs: pvc}}
jobs:
  a: {run: x, matrix: {std: 17, cxx: gcc}, shards: 2, only: nvidia}
  b: {run: x, only: intel, shards: 1}
  c: {run: x, per: toolkit}
  d: {run: x, per: run, matrix: {py: 3.10}}";
    let sharded = [
        "a/sm_80/cuda-12.8/cxx=gcc/std=17/shard=1",
        "a/sm_80/cuda-12.8/cxx=gcc/std=17/shard=2",
    ];
    let plan = case(pipeline).plan();
    assert_eq!(
        plan.ids(),
        [
            &sharded[..],
            &["b/pvc", "c/cuda-12.8", "c/intel", "d/py=3.10"]
        ]
        .concat()
    );
    let (toolkit, run) = (plan.cell("c/cuda-12.8"), plan.cell("d/py=3.10"));
    assert_eq!(
        (&toolkit.arch, &toolkit.archs[..], run.vendor),
        (&None, &["sm_80".to_owned()][..], None)
    );
}

#[test]
fn no_axis_value_takes_the_id_of_a_cell_that_weft_adds() {
    let job = |matrix: &str| format!("jobs: {{a: {{per: run, run: x, matrix: {matrix}}}}}");
    for twins in [
        "{image: [cuda, cuda/base]}",
        "[{image: cuda/probe}, {image: cuda}]",
    ] {
        let refusal = Pipeline::parse(".weft.yml", job(twins).as_bytes())
            .unwrap_err()
            .to_string();
        assert_has(refusal, "the id of a cell that Weft adds for `cuda`");
    }
    assert_eq!(
        parse(&job("{image: [rocm, cuda/base], also: cuda}")).cell_count(),
        2
    );
}

#[test]
fn rows_only_add_and_except_wins() {
    let job = "jobs:
  a:
    run: x
    except: [cxx=llvm std=20, sm_90 cxx=gcc]
    matrix:
      - {cells: cuda=12.0, cxx: [gcc, llvm], std: [17, 20]}
      - {cells: cuda=12.0, cxx: gcc, std: [20, 23]}
      - {cells: cuda=12.8 sm_90}";
    let plan = case(&nvidia("sm_80, sm_90", "12.0, 12.8", job)).plan();
    let on_ampere = ["gcc/std=17", "gcc/std=20", "llvm/std=17", "gcc/std=23"]
        .map(|it| format!("a/sm_80/cuda-12.0/cxx={it}"));
    assert_eq!(plan.ids()[..4], on_ampere);
    assert_eq!(
        plan.ids()[4..],
        ["a/sm_90/cuda-12.0/cxx=llvm/std=17", "a/sm_90/cuda-12.8"]
    );
    assert!(plan.0.skipped.is_empty());
}

#[test]
fn the_limit_on_cells_applies_after_only() {
    let axes: Vec<String> = ('a'..='j')
        .map(|axis| format!("{axis}: [0,1,2,3,4,5,6,7,8,9]"))
        .collect();
    let only: Vec<String> = ('a'..='i').map(|axis| format!("{axis}=3")).collect();
    let pipeline = format!(
        "jobs: {{x: {{per: run, run: x, matrix: {{{}}}, only: {}}}}}",
        axes.join(", "),
        only.join(" ")
    );
    assert_eq!(parse(&pipeline).cell_count(), 10);
}

#[test]
fn needs_agree_on_every_shared_axis() {
    let jobs = "jobs:
  report: {per: run, needs: {job: test, cells: sm_90 std=20 py=b}, run: x}
  test: {needs: [build, lint], matrix: {std: [17, 20], py: [a, b]}, run: x}
  build: {matrix: {std: [17, 20], link: [so, a]}, run: x}
  lint: {per: run, shards: 2, run: x}
  pack: {per: toolkit, needs: build, matrix: {std: 17, link: a}, run: x}";
    let plan = case(&nvidia("sm_80, sm_90", "12.8", jobs)).plan();
    let builds = [
        "build/sm_90/cuda-12.8/link=so/std=20",
        "build/sm_90/cuda-12.8/link=a/std=20",
    ];
    assert_eq!(
        plan.needs("test/sm_90/cuda-12.8/py=a/std=20"),
        [builds, ["lint/shard=1", "lint/shard=2"]].concat()
    );
    assert_eq!(plan.needs("report"), ["test/sm_90/cuda-12.8/py=b/std=20"]);
    let builds = [
        "build/sm_80/cuda-12.8/link=a/std=17",
        "build/sm_90/cuda-12.8/link=a/std=17",
    ];
    assert_eq!(plan.needs("pack/cuda-12.8/link=a/std=17"), builds);
}

#[test]
fn a_selector_replaces_the_agreement() {
    let jobs = "jobs: {wheel: {per: toolkit, run: x}, test: {needs: {job: wheel, cells: cuda=12.9}, run: x}}";
    assert_eq!(
        case(&nvidia("sm_80", "12.9, 13.0", jobs))
            .plan()
            .needs("test/sm_80/cuda-13.0"),
        ["wheel/cuda-12.9"]
    );
}

#[test]
fn what_a_required_cell_needs_is_required() {
    let plan = case(
        "jobs:
  a: {per: run, run: x, optional: true, when: {paths: [none]}}
  b: {per: run, run: x, optional: true, needs: a}
  c: {per: run, run: x, needs: b}
  d: {per: run, run: x, optional: true, needs: c}",
    )
    .plan();
    assert_eq!(plan.ids_where(|cell| cell.required), ["a", "b", "c"]);
    assert_eq!(plan.cell("a").why, "needed by b");
}

#[test]
fn variables_merge_in_order_and_tags_add_up() {
    let plan = case(
        "env: {A: top, B: top, C: top, D: top, E: top, F: top}
targets: {nvidia: {archs: sm_80, runs_on: [pool], image: base, env: {B: vendor, C: v, D: v, E: v, F: v}}}
jobs:
  a:
    run: x
    runs_on: [fast, pool]
    env: {C: job, D: j, E: j, F: j}
    overrides: [{cells: all, runs_on: big, env: {D: override, E: o, F: o}}]
features: {f: {one_of: all, env: {E: feature, F: f}}}
workarounds: [{cells: all, issue: x, env: {F: workaround}}]",
    )
    .plan();
    let values = ["A", "B", "C", "D", "E", "F"].map(|name| plan.env("a/sm_80", name).unwrap());
    assert_eq!(
        values,
        ["top", "vendor", "job", "override", "feature", "workaround"]
    );
    let spec = &plan.cell("a/sm_80").spec;
    assert_eq!(spec.runs_on, ["pool", "fast", "big"]);
    assert_eq!(spec.image.as_ref().unwrap().name, "base");
}

#[test]
fn an_override_changes_any_key_but_those_that_make_cells() {
    let jobs = "jobs:
  prepare: {per: run, run: x}
  a:
    run: plain
    timeout: 90s
    overrides:
      - {cells: sm_90, run: [one, two], gpus: 2, shards: 2, needs: prepare, optional: true, timeout: 1h30m, silence: 5m,
         retries: 1, os: Windows, cpu: arm64, toolkit: self, secrets: TOKEN, checkout: {lfs: true}, shell: sh,
         image: {name: img, options: --ipc=host}}
      - {cells: sm_75, when: {labels: old}}
      - {cells: sm_70, requires: cuda<12}
      - {cells: gpus=2, cache: ccache}";
    let plan = case(&nvidia("sm_70, sm_75, sm_80, sm_90", "12.8", jobs)).plan();
    assert_eq!(
        plan.ids(),
        [
            "prepare",
            "a/sm_80/cuda-12.8",
            "a/sm_90/cuda-12.8/shard=1",
            "a/sm_90/cuda-12.8/shard=2"
        ]
    );
    let (plain, changed) = (
        &plan.cell("a/sm_80/cuda-12.8").spec,
        plan.cell("a/sm_90/cuda-12.8/shard=2"),
    );
    assert_eq!(
        (
            plain.timeout_secs,
            plain.gpus,
            &*plain.os,
            plain.cpu,
            plain.retries
        ),
        (90, 0, "linux", None, 0)
    );
    let spec = &changed.spec;
    assert_eq!(
        (
            spec.run.join("+"),
            spec.gpus,
            spec.timeout_secs,
            spec.silence_secs
        ),
        ("one+two".into(), 2, 5400, Some(300))
    );
    assert_eq!(
        (&*spec.os, spec.cpu, spec.own_toolkit, spec.retries),
        ("windows", Some(Cpu::Arm64), true, 1)
    );
    assert_eq!(
        spec.checkout,
        Some(Checkout {
            paths: None,
            history: false,
            submodules: false,
            lfs: true
        })
    );
    assert_eq!(
        [
            &spec.secrets[0],
            &spec.cache[0],
            &spec.image.as_ref().unwrap().options[0]
        ],
        ["TOKEN", "ccache", "--ipc=host"]
    );
    assert_eq!(
        (changed.required, changed.shard, changed.needs.len()),
        (false, Some(2), 1)
    );
}

#[test]
fn variables_and_placeholders_use_the_toolkits_name_for_the_chip() {
    let jobs = "jobs:
  a:
    matrix: {build-type: Debug, cpu: arm64}
    shards: 2
    cpu: ${{ matrix.cpu }}
    run: ${{ vendor }} ${{arch}} ${{ toolkit }} ${{ commit }} ${{ matrix.build-type }} ${HOME}
  b: {per: toolkit, run: x}";
    let plan = case(&nvidia("sm_110, sm_90a", "12.8", jobs))
        .title("${{ arch }}; rm -rf")
        .plan();
    let id = "a/sm_110/cuda-12.8/build-type=Debug/cpu=arm64/shard=2";
    let cell = plan.cell(id);
    assert_eq!(cell.spec.run, ["nvidia sm_101 12.8 c0ffee Debug ${HOME}"]);
    assert_eq!(
        (cell.arch.as_deref(), cell.spec.cpu),
        (Some("sm_110"), Some(Cpu::Arm64))
    );
    let env: Vec<String> = cell
        .spec
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    let expected = format!(
        "CI=true CUDAARCHS=101-real TORCH_CUDA_ARCH_LIST=10.1 WEFT_ARCH=sm_101 WEFT_CELL={id} WEFT_JOB=a \
         WEFT_MATRIX_BUILD_TYPE=Debug WEFT_MATRIX_CPU=arm64 WEFT_SHARD=2 WEFT_SHARDS=2 WEFT_TOOLKIT=12.8 WEFT_VENDOR=nvidia"
    );
    assert_eq!(env.join(" "), expected);
    let lists = ["WEFT_ARCH", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST"]
        .map(|name| plan.env("b/cuda-12.8", name).unwrap());
    assert_eq!(lists, ["sm_101;sm_90a", "101-real;90a-real", "10.1;9.0a"]);
}

#[test]
fn amd_cells_get_the_variables_of_rocms_build_tools() {
    let plan = case(
        "targets: {amd: {archs: ['gfx90a:xnack+', gfx942]}}\njobs: {a: {per: toolkit, run: x}}",
    )
    .plan();
    for name in ["GPU_TARGETS", "AMDGPU_TARGETS", "PYTORCH_ROCM_ARCH"] {
        assert_eq!(plan.env("a/amd", name), Some("gfx90a:xnack+;gfx942"));
    }
    assert_eq!(plan.env("a/amd", "CUDAARCHS"), None);
}

#[test]
fn ten_thousand_cells_are_planned() {
    let values: Vec<String> = (0..1250).map(|value| value.to_string()).collect();
    let values = values.join(",");
    let jobs =
        format!("jobs: {{a: &a {{run: x, matrix: {{n: [{values}]}}}}, b: {{<<: *a, needs: a}}}}");
    let plan = case(&nvidia("sm_80, sm_90", "12.8, 13.0", &jobs)).plan();
    assert_eq!(plan.ids().len(), 10_000);
    assert_eq!(
        plan.needs("b/sm_90/cuda-13.0/n=1249"),
        ["a/sm_90/cuda-13.0/n=1249"]
    );
}

#[test]
fn reuse_can_be_turned_off_and_is_stored_only_then() {
    let jobs =
        "jobs: {a: {run: x, reuse: never, overrides: [{cells: sm_90, reuse: auto}]}, b: {run: x}}";
    let plan = case(&nvidia("sm_80, sm_90", "", jobs)).plan();
    assert_eq!(
        plan.ids_where(|cell| cell.spec.reuse == weft_pipelines::Reuse::Never),
        ["a/sm_80"]
    );
    let stored = |id: &str| serde_json::to_value(plan.cell(id)).unwrap();
    assert_eq!(stored("a/sm_80")["reuse"], "never");
    assert_eq!(stored("a/sm_90").get("reuse"), None);
    assert_eq!(
        &serde_json::from_value::<weft_pipelines::Cell>(stored("a/sm_80")).unwrap(),
        plan.cell("a/sm_80")
    );
}

#[test]
fn a_selector_sees_the_whole_value_of_a_skipped_cells_axis() {
    let plan =
        case("jobs: {a: {per: run, run: x, when: {labels: x}, matrix: {dir: [src, src/ops]}}}")
            .plan()
            .0;
    for value in ["src", "src/ops"] {
        let selector: weft_pipelines::Selector = format!("dir={value}").parse().unwrap();
        let matching = plan
            .skipped
            .iter()
            .filter(|cell| selector.matches_skipped(cell));
        assert_eq!(
            matching.map(|cell| cell.id.to_string()).collect::<Vec<_>>(),
            [format!("a/dir={value}")]
        );
    }
}

#[test]
fn a_request_for_ptx_reaches_the_build_tools() {
    let archs = "75, 80-virtual, 8.6+PTX, 90-real, 90-virtual";
    let plan = case(&nvidia(archs, "12.8", "jobs: {b: {per: toolkit, run: x}}")).plan();
    let env = &plan.cell("b/cuda-12.8").spec.env;
    assert_eq!(env["CUDAARCHS"], "75-real;80-virtual;86;90");
    assert_eq!(env["TORCH_CUDA_ARCH_LIST"], "7.5;8.0+PTX;8.6+PTX;9.0+PTX");
    assert_eq!(env["WEFT_ARCH"], "sm_75;sm_80;sm_86;sm_90");
    assert!(!plan.warnings().contains("twice"));
}
