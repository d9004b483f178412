use itertools::Itertools;
use proptest::prelude::*;

use super::lexer::{self, Syntax};
use super::*;

mod portable;

fn code(before: &[(&str, &str)], after: &[(&str, &str)]) -> Code {
    Change::between(before, after).code(|_, _| None)
}

/// The kinds of one added file, as words.
fn kinds(path: &str, content: &str) -> String {
    let code = code(&[], &[(path, content)]);
    let mut found = CodeKind::ALL
        .into_iter()
        .filter(|kind| !code.of(*kind).is_empty());
    found.join(" ")
}

#[track_caller]
fn assert_kinds(cases: &[(&str, &str, &str)]) {
    let judged = cases
        .iter()
        .map(|(path, content, want)| (path, content, want, kinds(path, content)));
    let wrong: Vec<_> = judged.filter(|(_, _, want, got)| *want != got).collect();
    assert!(wrong.is_empty(), "(path, content, want, got): {wrong:#?}");
}

/// Why an edit to `path` is CUDA code in this tree.
fn why_cuda(tree: &[(&str, &str)], path: &str) -> Option<String> {
    let edited: Vec<_> = tree
        .iter()
        .map(|file| {
            if file.0 == path {
                (path, "long edited;")
            } else {
                *file
            }
        })
        .collect();
    code(tree, &edited).cuda.pop().map(|file| file.why)
}

fn named(before: &[(&str, &str)], after: &[(&str, &str)]) -> Vec<String> {
    Change::between(before, after)
        .mentions()
        .iter()
        .map(|mention| mention.arch.clone())
        .collect()
}

#[test]
fn paths_count_by_extension_and_by_word_in_any_case() {
    let cases = [
        (
            "cuda",
            "a.cu a.CUH k.ptx gen/a.cu.in ops/cuda/a.cc CUDAStream.h MyCudaUtils.java cuDNN/a.h nccl_ops.cc",
        ),
        (
            "cuda",
            "cuda12/a.c libcudacxx/a.h ggml-cuda.h cudagraph.py ops/triton/rope.py cuda/tuning.json",
        ),
        ("cuda", "add_op.cu.cc add_op.cu.h"),
        (
            "hip",
            "a.hip rocm/a.cc ROCm/a.cc HIPStream.h vendors/hip.h miopen_conv.cc hipify.py",
        ),
        ("sycl", "ggml-sycl/a.cpp a.sycl"),
        (
            "",
            "barracuda.c Barracuda/a.c ship.c chip/a.c hippo.c amd64/a.c occupy.c a.cue a.cu.log .weft.yml",
        ),
    ];
    let cases: Vec<_> = cases
        .iter()
        .flat_map(|(want, paths)| paths.split(' ').map(|path| (path, "", *want)))
        .collect();
    assert_kinds(&cases);
}

#[test]
fn build_and_dependency_files_are_build_code() {
    let build = "CMakeLists.txt a/b.cmake Config.cmake.in Makefile Makefile.am rules.mk BUILD a/BUILD.bazel defs.bzl \
        WORKSPACE setup.py pyproject.toml requirements.txt requirements-dev.txt requirements/test.txt requirements.in \
        docs/requirements.txt Dockerfile Dockerfile.cpu ci/base.dockerfile .gitmodules cmake/deps.txt cmake/fix.patch \
        Makefile.inc make.inc src/sources.am m4/ax_check.m4 acinclude.m4 flake.lock pdm.lock conan.lock conda-lock.yml";
    assert_kinds(
        &build
            .split(' ')
            .map(|path| (path, "", "build"))
            .collect::<Vec<_>>(),
    );
    assert_kinds(&[
        ("docker/Dockerfile.rocm", "", "hip build"),
        ("tools/makefile_test.py", "", ""),
        ("a.h.cmake", "", ""),
    ]);
}

#[test]
fn documentation_never_counts_even_when_the_pipeline_names_it() {
    for path in [
        "cuda/README.md",
        "cuda/a.RST",
        "cuda/a.png",
        "cuda/NOTES.txt",
        "docs/cuda.txt",
        "README.cuda",
        "cuda/LICENSE",
    ] {
        let change = Change::between(&[], &[(path, "cudaMalloc(&p, 1); // sm_90")]);
        assert_eq!(change.code(|_, _| Some(true)), Code::default(), "{path}");
        assert_eq!(change.mentions(), [], "{path}");
        assert_eq!(change.paths().collect::<Vec<_>>(), [path]);
    }
    assert_kinds(&[
        ("cuda/ideas.txt", "cudaMalloc", ""),
        ("docs/examples/add.cu", "", "cuda"),
    ]);
}

#[test]
fn content_that_uses_a_toolkit_counts() {
    assert_kinds(&[
        ("a.cc", "#include <cuda_runtime.h>", "cuda"),
        ("a.cc", "#include \"kernels/add.cuh\"", "cuda"),
        ("a.cc", "#include <thrust/sort.h>", "cuda"),
        ("a.h", "#ifdef USE_CUDA\n#endif", "cuda"),
        ("a.h", "__global__ void add();", "cuda"),
        ("a.cc", "add<<<1, 32>>>(x);", "cuda"),
        ("a.c", "void *f = dlsym(lib, \"cuInit\");", "cuda"),
        (
            "a.cc",
            "auto source = R\"k(extern \"C\" __global__ void f() {})k\";",
            "cuda",
        ),
        (
            "a.cc",
            "puts(\"http://x\"); int n = 1'000; cudaFree(p); char c = '\"';",
            "cuda",
        ),
        ("a.cc", "run(kCudaExecutionProvider);", "cuda"),
        ("a.cc", "using namespace nvcuda;", "cuda"),
        ("a.cc", "#include <mma.h>", "cuda"),
        ("a.cc", "// Saved with CR alone.\rcudaFree(p);\r", "cuda"),
        (
            "a.cc",
            "printf(\"%\" PRIxPTR\"(%d)\\n\", p, 1);\ncudaFree(p);",
            "cuda",
        ),
        ("a.py", "log_probs = torch.zeros(8, device='cuda')", "cuda"),
        ("a.py", "y = log_softmax(x.to('cuda'))", "cuda"),
        ("a.py", "flags = ('-O3 '\n         '-DUSE_CUDA')", "cuda"),
        (
            "a.pxi",
            "from cupy_backends.cuda.api cimport runtime",
            "cuda",
        ),
        ("a.py", "if torch.cuda.is_available(): pass", "cuda"),
        ("a.py", "x = y.to('cuda:0')", "cuda"),
        ("a.py", "import triton.language as tl", "cuda"),
        (
            "a.py",
            "print(f'on {torch.cuda.get_device_name()} now')",
            "cuda",
        ),
        ("a.py", "import cupy as cp", "cuda"),
        ("a.py", "home = os.environ['CUDA_HOME']", "cuda"),
        (
            "a.py",
            "source = \"\"\"\n__global__ void f() {}\n\"\"\"",
            "cuda",
        ),
        ("tool", "#!/usr/bin/env python3\nx.cuda()", "cuda"),
        ("ci/run.sh", "echo ${#x}; cmake -DUSE_CUDA=ON .", "cuda"),
        ("CMakeLists.txt", "enable_language(CUDA)", "cuda build"),
        ("CMakeLists.txt", "add_library(k add.cu)", "cuda build"),
        (
            "CMakeLists.txt",
            "set(FLAGS \"-O3 -DUSE_CUDA\")",
            "cuda build",
        ),
        ("CMakeLists.txt", "find_package(hip REQUIRED)", "hip build"),
        ("a.cc", "#include <hip/hip_runtime.h>", "hip"),
        ("a.cc", "#if defined(USE_ROCM)\n#endif", "hip"),
        (
            "a.cc",
            "__global__ void f() {} void g() { hipMalloc(&p, 1); }",
            "cuda hip",
        ),
        ("a.py", "if torch.version.hip: pass", "hip"),
        ("a.cc", "sycl::queue q;", "sycl"),
    ]);
}

#[test]
fn comments_and_messages_are_not_use() {
    assert_kinds(&[
        (
            "a.cc",
            "// like cudaMalloc\n/* CUDA\n#include <cuda.h>\n*/ int barracuda;",
            "",
        ),
        (
            "a.cc",
            "fail(\"CUDA is not supported\"); name = \"CUDA\"; puts(\"cudaMalloc\");",
            "",
        ),
        ("a.cc", "#error this doesn't work with CUDA", ""),
        (
            "a.cc",
            "<<<<<<< ours\nint left_hip = LEFT_HIP, hipAngle;\n>>>>>>> theirs\n(x);",
            "",
        ),
        (
            "a.py",
            "def f():\n    \"\"\"Like torch.cuda and __global__ void.\"\"\"\n    print('cuda')  # x.cuda()",
            "",
        ),
        (
            "a.py",
            "raise Error('build with -DUSE_CUDA=ON')\nlink = 'https://example.com/cuda_guide'",
            "",
        ),
        ("run.sh", "# needs CUDA\necho no CUDA here", ""),
        (
            "CMakeLists.txt",
            "#[[\nCUDA\n]]\nmessage(STATUS no CUDA)\noption(FAST \"Faster than CUDA\")",
            "build",
        ),
        (".github/workflows/ci.yml", "run: cmake -DUSE_CUDA=ON", ""),
    ]);
}

#[test]
fn either_side_of_the_change_counts() {
    let code = code(
        &[("a.cc", "cudaFree(p);"), ("gone.cu", "")],
        &[("a.cc", "free(p);")],
    );
    let found: Vec<_> = code
        .cuda
        .iter()
        .map(|file| (&*file.path, &*file.why))
        .collect();
    assert_eq!(
        found,
        [("a.cc", "uses cudaFree"), ("gone.cu", "a .cu file")]
    );

    let unhooked = self::code(
        &[("k.cu", "#include \"a.h\""), ("a.h", "")],
        &[("k.cu", ""), ("a.h", "int a;")],
    );
    assert_eq!(unhooked.cuda[0].why, "included by k.cu");
}

#[test]
fn includes_are_followed_to_any_depth_from_files_that_are_cuda_by_path() {
    let tree = [
        (
            "src/add.cu",
            "\u{feff}#include <lib/a.h>\r\n  #  include \"../config.h\"\n// #include \"unused.h\"",
        ),
        ("include/lib/a.h", "#include \"b.h\""),
        (
            "include/lib/b.h",
            "#include \"a.h\"\n#include \"table.txt\"",
        ),
        ("include/lib/table.txt", "1, 2"),
        ("config.h.in", ""),
        ("elsewhere/b.h", ""),
        ("include/mylib/a.h", ""),
        ("src/unused.h", ""),
        ("cuda/host.cc", "#include \"shared.h\""),
        ("one/shared.h", "../linked/target.h"),
        ("linked/target.h", ""),
        ("two/shared.h", ""),
        ("src/caller.cc", "#include <cuda.h>\n#include \"plain.h\""),
        ("src/plain.h", ""),
    ];
    assert!(why_cuda(&[("add.cu.cc", "#include \"a.h\""), ("a.h", "")], "a.h").is_some());
    assert_eq!(
        why_cuda(&tree, "include/lib/a.h").unwrap(),
        "included by src/add.cu"
    );
    assert_eq!(
        why_cuda(&tree, "include/lib/b.h").unwrap(),
        "included by src/add.cu through include/lib/a.h"
    );
    for reached in [
        "include/lib/table.txt",
        "config.h.in",
        "one/shared.h",
        "two/shared.h",
        "linked/target.h",
    ] {
        assert!(why_cuda(&tree, reached).is_some(), "{reached}");
    }
    for unreached in [
        "elsewhere/b.h",
        "include/mylib/a.h",
        "src/unused.h",
        "src/plain.h",
    ] {
        assert_eq!(why_cuda(&tree, unreached), None, "{unreached}");
    }
}

#[test]
fn the_pipelines_globs_have_the_last_word() {
    let change = Change::between(&[], &[("vendored/a.cu", ""), ("gen/kernels.tbl", "")]);
    let code = change.code(|kind, path| (kind == CodeKind::Cuda).then(|| path.starts_with("gen/")));
    assert_eq!(
        code.cuda,
        [CodeFile {
            path: "gen/kernels.tbl".into(),
            why: "named by code.cuda in the pipeline".into()
        }]
    );
}

#[test]
fn architectures_are_found_in_the_spellings_that_code_and_titles_use() {
    for (text, want) in [
        (
            "Add SM110 and sm_90a, not wasm32 or prism80 or sm_1234",
            "sm_110 sm_90",
        ),
        (
            "cutlass::arch::Sm80; GemmSm100Kernel; compute_75; SM 8.9",
            "sm_100 sm_75 sm_80 sm_89",
        ),
        (
            "#if __CUDA_ARCH__ >= 900 || (__CUDA_ARCH__)==1200 || 750 <= __CUDA_ARCH__",
            "sm_120 sm_75 sm_90",
        ),
        (
            "defined(__gfx90a__) || GFX942 || gfx1100:xnack-",
            "gfx1100 gfx90a gfx942",
        ),
        ("sm80_sm86.cu", "sm_80 sm_86"),
        (
            "Fix PVC and intel_gpu_bmg_g21; -device dg2-g10, not describe or pvcs",
            "acm_g10 bmg_g21 pvc",
        ),
    ] {
        assert_eq!(architectures_in(text).into_iter().join(" "), want, "{text}");
    }
}

#[test]
fn only_changed_lines_and_paths_name_architectures() {
    let before = [("a.cc", "sm_70\nsm_75\none\ntwo\nthree\nsm_80\nsm_86\n")];
    assert_eq!(
        named(
            &before,
            &[("a.cc", "sm_70\none\ntwo\nthree\nsm_75\nsm_80\nsm_90\n")]
        ),
        ["sm_75", "sm_86", "sm_90"]
    );
    assert_eq!(
        named(&before, &[("a.cc", &before[0].1.replace('\n', "\r\n"))]),
        [""; 0]
    );
    assert_eq!(
        named(
            &[],
            &[("asm/gfx90a/conv.s", ""), (".weft.yml", "archs: [sm_90]")]
        ),
        ["gfx90a"]
    );
}

#[test]
fn a_source_saved_as_utf16_reads_like_any_other() {
    let bytes: Vec<u8> = "\u{feff}#include \"a.h\"\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(Scan::of(&bytes).includes, ["a.h"]);
}

fn source() -> impl Strategy<Value = String> {
    let tokens = &[
        "\"",
        "'",
        "\"\"\"",
        "R\"x(",
        ")x\"",
        "//",
        "/*",
        "*/",
        "#",
        "#[[",
        "]]",
        "\\",
        "\n",
        "\r\n",
        " ",
        "é",
        "\0",
        "<",
        ">",
        "#include ",
        "a.h",
        "cudaFree",
        "sm_90",
        "<<<",
        ">>>(",
        "echo ",
        "1",
    ];
    prop::collection::vec(prop::sample::select(tokens), 0..40).prop_map(|tokens| tokens.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_pieces_of_any_text_add_up_to_it(text in source()) {
        for syntax in [Syntax::Cpp, Syntax::Fortran, Syntax::Python, Syntax::CMake, Syntax::Script] {
            let mut joined = Vec::new();
            lexer::split(text.as_bytes(), syntax, |_, piece| joined.extend_from_slice(piece));
            prop_assert_eq!(&joined, text.as_bytes());
        }
    }

    #[test]
    fn nothing_that_follows_a_call_or_an_include_hides_it(rest in source(), path in "[a-z/.é]{0,12}") {
        let text = format!("#include \"first.h\"\ncudaFree(p);\n{rest}");
        let kinds = kinds(&format!("{path}x.cc"), &text);
        prop_assert!(kinds.contains("cuda"));
        let names = Scan::of(text.as_bytes()).includes;
        prop_assert_eq!(&names[0], "first.h");
        prop_assert!(names.iter().all(|name| !name.contains(|c: char| c.is_ascii_control())));
    }

    #[test]
    fn nothing_in_a_comment_is_use(text in source()) {
        let comment = text.replace("*/", "* /");
        prop_assert_eq!(kinds("a.cc", &format!("/* {comment} */ int a;")), "");
    }

    #[test]
    fn a_header_is_cuda_exactly_when_a_kernel_reaches_it(edges in prop::collection::vec((0..8usize, 1..8usize), 0..14), edited in 1..8usize) {
        let path = |node: usize| if node == 0 { "k.cu".to_owned() } else { format!("d{}/h{node}.h", node % 3) };
        let includes = |node| edges.iter().filter(|edge| edge.0 == node).map(|edge| format!("#include <h{}.h>\n", edge.1)).collect::<String>();
        let files: Vec<_> = (0..8).map(|node| (path(node), includes(node))).collect();
        let tree: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
        let mut reached = [true, false, false, false, false, false, false, false];
        for (from, to) in edges.iter().cycle().take(edges.len() * 8) {
            reached[*to] |= reached[*from];
        }
        prop_assert_eq!(why_cuda(&tree, &path(edited)).is_some(), reached[edited]);
    }
}
