mod builds;
mod settings;

use itertools::Itertools;
use proptest::prelude::*;

use super::*;
use crate::change::Change;
use crate::{Context, Event, Pipeline, Plan};

/// A draft, which `weft check` has nothing to say about.
#[track_caller]
fn draft(files: &[(&str, &str)]) -> Draft {
    let draft = unchecked_draft(files);
    assert_passes_check(&draft, files);
    draft
}

#[track_caller]
fn assert_passes_check(draft: &Draft, files: &[(&str, &str)]) {
    let paths: Vec<String> = files.iter().map(|(path, _)| (*path).to_owned()).collect();
    let today = chrono::NaiveDate::default();
    let problems = Pipeline::check(".weft.yml", draft.pipeline.as_bytes(), Some(&paths), today);
    assert_eq!(
        problems.errors().len() + problems.warnings().len(),
        0,
        "{problems}"
    );
}

#[track_caller]
fn assert_drafts(draft: &Draft, text: &str) {
    assert!(draft.pipeline.contains(text), "{}", draft.pipeline);
}

#[track_caller]
fn assert_notes(draft: &Draft, text: &str) {
    assert!(
        draft.notes.iter().any(|note| note.contains(text)),
        "{:?}",
        draft.notes
    );
}

fn unchecked_draft(files: &[(&str, &str)]) -> Draft {
    let mut survey = Survey::default();
    for (path, content) in files {
        survey.add(
            path,
            if Survey::reads(path) {
                content.as_bytes()
            } else {
                &[]
            },
        );
    }
    survey.draft()
}

fn archs(files: &[(&str, &str)]) -> String {
    let found = draft(files)
        .targets
        .into_iter()
        .filter(|target| target.archs_from.is_some());
    found.flat_map(|target| target.archs).join(" ")
}

/// The drafted pipeline's plan for a pull request that adds one file.
#[track_caller]
fn plan(draft: &Draft, path: &str) -> Plan {
    let pipeline = Pipeline::parse(".weft.yml", draft.pipeline.as_bytes())
        .unwrap_or_else(|error| panic!("{error}"));
    let context = Context::new(Event::PullRequest, "main", chrono::NaiveDate::default());
    crate::plan(
        &pipeline,
        Some(&pipeline),
        &Change::between(&[], &[(path, "")]),
        &context,
    )
}

fn ids(plan: &Plan) -> Vec<&str> {
    let mut ids: Vec<_> = plan.cells.iter().map(|cell| cell.id.as_str()).collect();
    ids.sort_unstable();
    ids
}

const THREE_VENDORS: &[(&str, &str)] = &[
    (
        "CMakeLists.txt",
        r#"project(k)
        option(K_NO_CUDA "Leave (all) CUDA out" OFF)
        option(K_USE_CUDA "Use CUDA" ON)
        option(K_HIP "Use HIP" OFF)
        option(K_SYCL "Use SYCL")
        set(CMAKE_CUDA_ARCHITECTURES 70 87 90a)
        enable_language(HIP)
        target_link_libraries(k hip::device)
        set(K_SYCL_DEVICE_ARCH "" CACHE STRING "")
        enable_testing()"#,
    ),
    (
        "docker/Dockerfile.rocm",
        "ARG ROCM_VERSION=6.4.1\nARG TARGETS='gfx90a;gfx942'",
    ),
    ("docker/Dockerfile.cuda", "FROM nvidia/cuda:12.8.1-devel"),
    ("pyproject.toml", "[project]\nname = 'scripts'"),
    (".gitmodules", "[submodule \"cutlass\"]"),
    ("README.md", ""),
];

#[test]
fn a_cmake_project_on_three_vendors() {
    let draft = draft(THREE_VENDORS);
    insta::assert_snapshot!(draft.pipeline);
    assert_eq!(
        draft.notes,
        ["no list of Intel architectures was found; list your own"]
    );
    assert_eq!(ids(&plan(&draft, "NEWS.md")), [""; 0]);
    assert_eq!(
        ids(&plan(&draft, "add.cu")),
        [
            "build/gfx90a/rocm-6.4",
            "build/gfx942/rocm-6.4",
            "build/sm_70/cuda-12.8",
            "build/sm_87/cuda-12.8",
            "build/sm_90a/cuda-12.8",
            "test/sm_70/cuda-12.8",
            "test/sm_90a/cuda-12.8"
        ]
    );
}

#[test]
fn a_pytorch_extension_is_built_as_a_wheel() {
    let setup = "from torch.utils.cpp_extension import CUDAExtension\nARCHS = ['8.0', '9.0']\nsetup(name='k')";
    let draft = draft(&[
        ("setup.py", setup),
        ("csrc/CMakeLists.txt", "project(k)"),
        ("tests/test_add.py", ""),
    ]);
    insta::assert_snapshot!(draft.pipeline);
    assert_eq!(
        ids(&plan(&draft, "add.cu")),
        ["build/sm_80", "build/sm_90", "test/sm_80", "test/sm_90"]
    );
}

#[test]
fn the_build_is_the_one_that_compiles_the_kernels() {
    let backend = "project(k)\nenable_language(CUDA)\nfind_package(hip)\nset_property(CACHE BACKEND PROPERTY STRINGS cpu cuda \"hip\")";
    let mut files = vec![
        ("bindings/CMakeLists.txt", "project(bindings)"),
        ("cpp/CMakeLists.txt", backend),
        (
            "pyproject.toml",
            "[project]\n[tool.ruff]\nexclude = [\"cmake\", \"cmake/external\"]",
        ),
    ];
    let plain = draft(&files);
    assert_eq!(plain.build_file.unwrap(), "cpp/CMakeLists.txt");
    assert!(
        ["-S cpp ", "-DBACKEND=cuda ", "-DBACKEND=hip\n"]
            .iter()
            .all(|part| plain.pipeline.contains(part))
    );

    files[1] = ("CMakeLists.txt", "enable_language(CUDA)\nfind_package(hip)");
    files[2].1 = "[build-system]\nrequires = [\"scikit-build-core\"]";
    let wheel = draft(&files);
    assert!(wheel.pipeline.contains(
        "export CMAKE_ARGS=\"-DCMAKE_CUDA_ARCHITECTURES=$CUDAARCHS\"\n      python3 -m pip wheel"
    ));
    assert!(
        wheel
            .notes
            .iter()
            .any(|note| note.starts_with("no option that selects AMD")),
        "{:?}",
        wheel.notes
    );
}

#[test]
fn a_package_that_turns_gpus_off_is_still_built_for_them() {
    let cmake = "project(k CUDA HIP)\noption(K_ENABLE_GPU \"\" ON)\noption(K_GPU_STATIC \"\" OFF)\noption(K_ENABLE_ROCM \"\" OFF)";
    let package = "[tool.scikit-build.cmake.define]\nK_ENABLE_GPU = \"OFF\"";
    let draft = draft(&[
        ("CMakeLists.txt", cmake),
        ("pyproject.toml", package),
        ("a.cu", ""),
        ("a.hip", ""),
    ]);
    for options in [
        "\"-DK_ENABLE_GPU=ON -DCMAKE_CUDA_",
        "\"-DK_ENABLE_GPU=ON -DK_ENABLE_ROCM=ON -DCMAKE_HIP_",
    ] {
        assert!(draft.pipeline.contains(options), "{}", draft.pipeline);
    }
}

#[test]
fn a_setting_that_would_overrule_the_cells_architecture_is_named() {
    let cmake = r#"set(COMPUTE_CAPABILITY "${ALL}" CACHE STRING "Which")
        set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "")
        set(K_CPU_ARCH "" CACHE STRING "")
        set(K_CUDA_ARCHS 80)"#;
    let setup = "import skbuild\nos.getenv('GPU_ARCHS', 'native')\nos.environ.get(\"TORCH_CUDA_ARCH_LIST\")";
    let notes = draft(&[("CMakeLists.txt", cmake), ("setup.py", setup)]).notes;
    let named: Vec<_> = notes
        .iter()
        .filter(|note| note.contains("$WEFT_ARCH"))
        .flat_map(|it| it.split(';').next())
        .collect();
    assert_eq!(
        named,
        [
            "CMakeLists.txt takes architectures from COMPUTE_CAPABILITY",
            "setup.py takes architectures from GPU_ARCHS"
        ]
    );
}

#[test]
fn lists_are_read_as_build_files_write_them() {
    for (path, content, want) in [
        (
            "CMakeLists.txt",
            "set(CMAKE_CUDA_ARCHITECTURES \"75;80-real;120a-virtual\" CACHE STRING \"86\")",
            "sm_75 sm_80 sm_120a",
        ),
        (
            "CMakeLists.txt",
            "\u{feff}set(CMAKE_CUDA_ARCHITECTURES\r\n  70 # 72\r\n  90 90a)\r\nset(N 80)",
            "sm_70 sm_90a",
        ),
        (
            "CMakeLists.txt",
            "list(APPEND K_CUDA_ARCHS ${OLD_60} 89)\nlist(REMOVE_ITEM K_CUDA_ARCHS 52)",
            "sm_89",
        ),
        (
            "CMakeLists.txt",
            "set_property(TARGET k PROPERTY CUDA_ARCHITECTURES 101)\nset(ARCH 64)",
            "sm_110",
        ),
        (
            "CMakeLists.txt",
            "set(GPU_TARGETS gfx942:xnack+ gfx908)\nif(T MATCHES gfx1100)",
            "gfx908 gfx942",
        ),
        (
            "CMakeLists.txt",
            "set(F -fsycl-targets=intel_gpu_pvc,nvidia_gpu_sm_80,amd_gpu_gfx90a)",
            "sm_80 gfx90a pvc",
        ),
        (
            "CMakeLists.txt",
            "set(F \"-device bmg-g21,pvc\")",
            "pvc bmg_g21",
        ),
        (
            "CMakePresets.json",
            r#"{"CMAKE_CUDA_ARCHITECTURES": "80;86", "jobs": 90}"#,
            "sm_80 sm_86",
        ),
        (
            "setup.py",
            "os.environ['TORCH_CUDA_ARCH_LIST'] = '7.5 8.6+PTX'",
            "sm_75 sm_86",
        ),
        (
            "setup.py",
            "os.getenv(\"K_CUDA_ARCHS\", \"80;100\")\nnew = arch == 90",
            "sm_80 sm_100",
        ),
        (
            "setup.py",
            "flags = ['-gencode', 'arch=compute_90a,code=sm_90a', '-arch=sm_80']",
            "sm_80 sm_90a",
        ),
        (
            "pyproject.toml",
            "cmake.args = [\"-DCMAKE_CUDA_ARCHITECTURES:STRING=86;89\"]",
            "sm_86 sm_89",
        ),
        (
            "pyproject.toml",
            "[tool.k]\nTORCH_CUDA_ARCH_LIST = \"8.0;9.0\"\nPYTORCH_ROCM_ARCH = \"gfx942\"",
            "sm_80 sm_90 gfx942",
        ),
        ("Makefile", "CUDA_ARCH ?= sm_86\nX = $(CUDA_ARCH)", "sm_86"),
        (
            "CMakeLists.txt",
            "set(CMAKE_CUDA_ARCHITECTURES native) # 80",
            "",
        ),
    ] {
        assert_eq!(archs(&[(path, content)]), want, "{content}");
    }
}

#[test]
fn the_projects_own_build_outranks_its_scripts_examples_and_dependencies() {
    let long = "set(CMAKE_CUDA_ARCHITECTURES 70 75 80)\nset(GPU_TARGETS gfx908)";
    let mut files = vec![
        ("third_party/cutlass/CMakeLists.txt", long),
        ("examples/CMakeLists.txt", long),
        (
            "ci/build.sh",
            "cmake -DCMAKE_CUDA_ARCHITECTURES='70;75;80;86'",
        ),
        (
            "cmake/external/cuda.cmake",
            "set(CMAKE_CUDA_ARCHITECTURES 89 90)",
        ),
    ];
    assert_eq!(archs(&files), "sm_89 sm_90");
    assert_eq!(
        archs(&[files[3], ("setup.py", "CUDA_ARCHS_ALL = [100]")]),
        "sm_100"
    );
    files[3] = ("add.cu", "");
    assert_eq!(archs(&files), "sm_70 sm_75 sm_80 sm_86");
}

#[test]
fn every_architecture_gets_a_toolkit_that_compiles_it() {
    let toolkits = |list: &str, images: &str| {
        let cmake = format!("set(CMAKE_CUDA_ARCHITECTURES {list})");
        let found = draft(&[("CMakeLists.txt", &cmake), ("Dockerfile", images)])
            .targets
            .remove(0)
            .toolkits;
        found.iter().join(" ")
    };
    assert_eq!(
        toolkits(
            "80",
            "cuda:11.8.0 cuda:12.4.1 cuda-12.4 CUDA_VERSION=12.6 cuda:13.0 cuda:99.9"
        ),
        "12.4 13.0"
    );
    assert_eq!(toolkits("70 80", "cuda:13.0.1"), "12.9 13.0");
    assert_eq!(toolkits("80 120", "cuda:12.4.1"), "12.4 12.8");
    assert_eq!(toolkits("80", ""), "");
}

#[test]
fn with_nothing_to_go_on_the_build_fails_rather_than_passes() {
    let draft = draft(&[("notes.c", "")]);
    assert_eq!((&draft.build_file, draft.notes.len()), (&None, 2));
    let plan = plan(&draft, "a.c");
    assert_eq!(ids(&plan), ["build"]);
    assert!(plan.cells[0].spec.run[0].trim_end().ends_with("exit 1"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_project_gets_a_valid_pipeline_whatever_the_order_of_its_files(
        files in prop::sample::subsequence(THREE_VENDORS, 0..=THREE_VENDORS.len()),
        folder in "[a \n\r#:$'{}\u{85}\u{2028}é]{1,6}",
    ) {
        let odd = format!("{folder}/CMakeLists.txt");
        let mut files = files.clone();
        files.push((&odd, "project(odd)\nset(GPU_TARGETS gfx1100)"));
        let first = draft(&files);
        prop_assert!(!plan(&first, "a.c").cells.is_empty());
        files.reverse();
        prop_assert_eq!(draft(&files).pipeline, first.pipeline);
    }
}
