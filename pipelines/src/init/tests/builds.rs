//! The script that a draft builds with, and what it admits to not knowing.

use super::*;

#[test]
fn options_that_stand_before_the_kernels_are_turned_on() {
    let top = r#"project(k CXX)
        option(K_CORE "" OFF)
        option(K_SORT "" OFF)
        option(K_DEMOS "" OFF)
        add_subdirectory(core)
        if(K_SORT)
          add_subdirectory(sort)
        endif()
        if(K_DEMOS)
          add_subdirectory(examples)
        endif()"#;
    let core =
        "if (NOT K_CORE)\nreturn()\nendif()\noption(CORE_CUDA \"\" ON)\nenable_language(CUDA)";
    let draft = draft(&[
        ("CMakeLists.txt", top),
        ("core/CMakeLists.txt", core),
        ("sort/CMakeLists.txt", "add_library(sort a.cu)"),
        ("sort/a.cu", ""),
        ("examples/CMakeLists.txt", "add_executable(b b.cu)"),
        ("examples/b.cu", ""),
    ]);
    assert_drafts(
        &draft,
        " -DK_CORE=ON -DK_SORT=ON -DCORE_CUDA=ON -DCMAKE_CUDA_",
    );
}

#[test]
fn options_that_cmake_would_never_read_are_not_given() {
    let draft = draft(&[
        (
            "CMakeLists.txt",
            "project(k CXX)\nfind_package(CUDA)\nfind_package(hip)",
        ),
        (
            "apart/CMakeLists.txt",
            "project(apart)\noption(APART_HIP \"\" OFF)",
        ),
    ]);
    assert!(!draft.pipeline.contains("-DAPART_HIP") && !draft.pipeline.contains("_ARCHITECTURES="));
    for note in [
        "no option that selects AMD was found",
        "no way to give CMakeLists.txt an architecture for NVIDIA",
        "no way to give CMakeLists.txt an architecture for AMD",
    ] {
        assert_notes(&draft, note);
        assert_drafts(&draft, &format!("# Note: {note}"));
    }
}

#[test]
fn a_build_that_never_speaks_of_its_only_vendor_is_doubted() {
    let draft = draft(&[("Makefile", "all: a.o"), ("a.cu", "")]);
    assert_notes(&draft, "no option that selects NVIDIA");
    assert_drafts(&draft, "binaries: [.]");
}

#[test]
fn nothing_is_tuned_for_the_builders_cpu() {
    let cmake = r#"project(k CUDA)
        option(K_NATIVE "" ${DEFAULT})
        option(K_FOR_HOST_CPU "" ON)
        option(K_NATIVE_DIALOGS "" ON)
        if(K_NATIVE AND K_FOR_HOST_CPU)
          add_compile_options(-march=native)
        endif()"#;
    let optional = draft(&[("CMakeLists.txt", cmake)]);
    assert_drafts(
        &optional,
        " -DK_NATIVE=OFF -DK_FOR_HOST_CPU=OFF -DCMAKE_CUDA_",
    );
    assert!(!optional.notes.concat().contains("-march"));
    assert_notes(
        &draft(&[("Makefile", "FLAGS = -march=native")]),
        "-march=native",
    );
}

#[test]
fn back_ends_outside_the_catalog_are_named() {
    let cmake = "project(k CUDA)\noption(K_VULKAN \"\" OFF)\noption(K_MUSA_GRAPHS \"\" OFF)";
    let draft = draft(&[("CMakeLists.txt", cmake), ("add.metal", "")]);
    assert_notes(&draft, "with `backend: true`: Vulkan, Metal");
}

#[test]
fn binaries_leave_out_what_is_fetched_and_what_is_compiled_at_run_time() {
    let cmake =
        "project(k CUDA)\noption(K_MIGRAPHX \"\" OFF)\nfind_package(hip)\nFetchContent_Declare(x)";
    let draft = draft(&[
        ("CMakeLists.txt", cmake),
        ("cmake/ops.cmake", "find_package(Torch)"),
    ]);
    assert_drafts(&draft, "\n    binaries: [build, \"!build/_deps\"]");
    assert_drafts(&draft, "\n        binaries: []");
    assert_drafts(&draft, "require: [gfx942 gpus=0]");

    let triton = super::draft(&[("pyproject.toml", "[project]\ndependencies = [\"triton\"]")]);
    assert_drafts(&triton, "binaries: []");
}

#[test]
fn a_build_without_isolation_gets_its_requirements_but_not_another_pytorch() {
    let package = r#"[build-system]
build-backend = "setuptools.build_meta"
requires = [
  "ninja", # for speed
  "torch == 2.8", "torch-tools[all]>=1,<2",
  "tomli; python_version < '3.11'",
  "--index-url=elsewhere", "a$(b)", "c${{ commit }}",
]"#;
    let setup = (
        "setup.py",
        "import torch\nsetup(ext_modules=[CUDAExtension()])",
    );
    assert_drafts(
        &draft(&[setup, ("pyproject.toml", package)]),
        "pip install ninja 'torch-tools[all]>=1,<2' 'tomli; python_version < \"3.11\"'\n",
    );
    assert_drafts(
        &draft(&[setup, ("requirements.txt", "")]),
        " -r requirements.txt\n",
    );
}

#[test]
fn a_packages_own_variables_are_set_in_the_form_that_its_scripts_show() {
    let helper = "hip = env_flag('K_USE_HIP')\nos.getenv('K_NO_HIP')\nos.getenv('K_NVCC_GENERATE_CODE')\nALL = [('compute_80', 'sm_80')]";
    let mut files = vec![
        (
            "setup.py",
            "import k_builder\nsetup(ext_modules=k_builder.all())",
        ),
        ("tools/k_builder/flags.py", helper),
        ("k/model_builder.py", "os.getenv('OTHER_USE_CUDA')"),
        ("a.cu", ""),
        ("a.hip", ""),
    ];
    let bare = draft(&files);
    assert_drafts(&bare, "export K_USE_HIP=1\n");
    assert_notes(
        &bare,
        "tools/k_builder/flags.py takes architectures from K_NVCC_GENERATE_CODE",
    );
    assert_notes(&bare, "an architecture for AMD");
    assert_eq!(bare.targets[0].archs, ["sm_80"]);
    assert!(!bare.pipeline.contains("OTHER"));

    let script = "export K_NVCC_GENERATE_CODE=\"arch=compute_70,code=sm_70\"\nexport HCC_AMDGPU_TARGET=gfx908";
    files.push(("ci/build.sh", script));
    let shown = draft(&files);
    assert_drafts(
        &shown,
        "export K_NVCC_GENERATE_CODE=\"arch=compute_${WEFT_ARCH#sm_},code=$WEFT_ARCH\"",
    );
    assert_drafts(&shown, "export HCC_AMDGPU_TARGET=\"$WEFT_ARCH\"");
    assert!(
        !shown.notes.concat().contains("$WEFT_ARCH"),
        "{:?}",
        shown.notes
    );
}

#[test]
fn a_variable_that_names_the_back_end_is_set() {
    let setup = "K_DEVICE = os.getenv('K_DEVICE')\nif K_DEVICE == 'rocm':\n  pass\nsetup()";
    assert_drafts(
        &draft(&[("setup.py", setup), ("a.hip", "")]),
        "export K_DEVICE=rocm\n",
    );
}

#[test]
fn a_sub_project_is_built_if_the_top_never_reaches_its_kernels() {
    let setup =
        "from skbuild import setup\np.add_argument('--variant', type=str, choices=['cpu', 'cuda'])";
    let mut files = vec![
        ("CMakeLists.txt", "project(k CXX)"),
        ("accel/CMakeLists.txt", "project(accel CUDA)"),
        ("accel/setup.py", setup),
        ("accel/src/a.cu", ""),
        ("accel/test/a_test.py", ""),
    ];
    let inner = draft(&files);
    assert_drafts(
        &inner,
        "cd ./accel && python3 setup.py bdist_wheel -d \"$dist\" --variant=cuda)",
    );
    assert_drafts(&inner, "junit.xml ./accel/test/");
    assert_notes(&inner, "so accel/setup.py is built instead");

    files[0].1 = "project(k CXX)\nadd_subdirectory(accel)";
    assert_eq!(draft(&files).build_file.unwrap(), "CMakeLists.txt");
}

#[test]
fn a_large_suite_is_split_into_shards() {
    let names: Vec<String> = (0..450).map(|n| format!("tests/test_{n}.py")).collect();
    let mut files: Vec<_> = names.iter().map(|name| (&**name, "")).collect();
    files.push(("setup.py", "setup()"));
    assert_eq!(
        ids(&plan(&draft(&files), "a.py")),
        ["build", "test/shard=1", "test/shard=2", "test/shard=3"]
    );
}

#[test]
fn broken_cmake_still_gets_a_draft() {
    for text in [
        "))) endif() else() option(",
        "option(\"a;$(b)_CUDA\")\nif(NOT)\nreturn()",
        "\"",
        "set()\nadd_subdirectory()",
    ] {
        let draft = draft(&[("CMakeLists.txt", text), ("a.cu", "")]);
        assert!(!draft.pipeline.contains("$(b)"));
    }
}

#[test]
fn a_version_from_git_gets_the_history() {
    for file in [
        ("pyproject.toml", "[project]\n[tool.setuptools_scm]"),
        ("setup.py", "setup(version=run(['git', 'describe']))"),
        (
            "CMakeLists.txt",
            "execute_process(COMMAND ${GIT_EXECUTABLE} rev-list --count HEAD)",
        ),
    ] {
        assert_drafts(&unchecked_draft(&[file]), "checkout: {history: true}\n");
        let with_submodules = unchecked_draft(&[file, (".gitmodules", "[submodule]")]);
        assert_drafts(
            &with_submodules,
            "checkout: {history: true, submodules: true}\n",
        );
    }
    let commit_only = draft(&[("Makefile", "V = $(shell git rev-parse HEAD)")]);
    assert!(!commit_only.pipeline.contains("history"));
}
