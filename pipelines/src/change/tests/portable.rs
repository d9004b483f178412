//! GPU code that names no vendor, or hides in a file of another kind.

use super::{assert_kinds, code, why_cuda};

const EVERY_GPU: &str = "cuda hip sycl";

#[test]
fn a_layer_that_hides_the_vendor_is_code_for_every_gpu() {
    let uses = [
        "#include <Kokkos_Core.hpp>",
        "KOKKOS_INLINE_FUNCTION int f();",
        "Kokkos::View<int*> a;",
        "RAJA::forall<policy>(range, f);",
        "#include \"RAJA/RAJA.hpp\"",
        "ALPAKA_FN_ACC void operator()();",
        "amrex::ParallelFor(box, f);",
        "yakl::c::parallel_for(n, f);",
        "C10_HOST_DEVICE int f();",
        "EIGEN_DEVICE_FUNC int f();",
        "#pragma omp target teams distribute",
        "  #  pragma omp \\\n  target map(a)",
        "#pragma omp begin declare target",
        "_Pragma(\"omp target teams\")",
        "[[omp::directive(target)]] {}",
        "#pragma acc parallel loop",
        "omp_target_alloc(n, 0);",
        "namespace K = Kokkos;\nvoid f() { K::parallel_for(n, g); }",
        "HOST_DEVICE int f();",
        "HOSTDEVICE inline int f();",
        "XGBOOST_DEVICE T f();",
        "GT_FUNCTION int f();",
        "static LIB_DEVICE void f();",
        "#include <umpire/ResourceManager.hpp>",
    ];
    assert_kinds(&uses.map(|text| ("a.cpp", text, EVERY_GPU)));
    // A call from the host is no kernel.
    for text in uses.iter().filter(|text| !text.starts_with("omp_")) {
        let tree = [
            ("a.cpp", &*format!("#include \"a.h\"\n{text}")),
            ("a.h", ""),
        ];
        assert!(why_cuda(&tree, "a.h").is_some(), "{text}");
    }
    assert_kinds(&[
        ("a.py", "import pykokkos as pk", EVERY_GPU),
        ("a.cpp", "#include <hipstdpar/hipstdpar_lib.hpp>", "hip"),
        ("a.cpp", "__attribute__((global)) void k();", "cuda"),
    ]);
}

#[test]
fn fortran_is_read_with_its_directives_and_without_its_comments() {
    assert_kinds(&[
        (
            "a.F90",
            "  !$omp target teams distribute parallel do\n",
            EVERY_GPU,
        ),
        ("a.f90", "!$OMP DECLARE TARGET\n", EVERY_GPU),
        ("a.f90", "!$omp &\n!$omp& target\n", EVERY_GPU),
        ("a.f", "C$ACC KERNELS\n", EVERY_GPU),
        ("a.f08", "use openacc\n", EVERY_GPU),
        ("a.inc", "!$acc routine seq\n", EVERY_GPU),
        ("a.f90", "attributes(global) subroutine k(a)\n", "cuda"),
        ("a.f90", "real, device, allocatable :: a(:)\n", "cuda"),
        ("a.f90", "!$cuf kernel do\n", "cuda"),
        ("a.f90", "USE CUDAFOR\n", "cuda"),
        ("a.f90", "use hipfort\n", "hip"),
        (
            "a.f",
            "C     port this to cuda later\n* or cudnn\n      x = 1\n",
            "",
        ),
        ("a.f", "call cudaFree(p)\n", "cuda"),
        ("a.f90", "c = cudaFree(p)\n", "cuda"),
        ("a.f90", "a = b &\n* cudaFree(p)\n", "cuda"),
        (
            "a.f90",
            "!$omp parallel do\n! no cuda here, and no !$acc loop\n",
            "",
        ),
    ]);
}

#[test]
fn threads_on_the_host_and_talk_of_a_layer_are_not_gpu_code() {
    assert_kinds(&[
        ("a.cpp", "#pragma omp parallel for\n#pragma omp simd", ""),
        (
            "a.cpp",
            "// As Kokkos::parallel_for does.\n/* #pragma acc loop */",
            "",
        ),
        ("a.cpp", "int acc = target; occasion(acc);", ""),
        (
            "a.cpp",
            "enum { HOST_DEVICE, NO_DEVICE };\nint a = NO_DEVICE and b;",
            "",
        ),
    ]);
}

#[test]
fn a_patch_counts_as_what_it_changes() {
    let patch = |path: &str, hunks: &str| {
        format!("Subject: cuda\n cuda\n---\n--- a/{path}\t2026-01-01\n+++ b/{path}\n{hunks}")
    };
    let cases = [
        (
            patch("src/k.cu", "@@ -1 +1 @@\n-int a;\n+long a;\n"),
            "cuda",
        ),
        (
            patch("src/k.h", "@@ -1 +1 @@\n+__device__ int f();\n"),
            "cuda",
        ),
        (
            patch(
                "src/k.h",
                "@@ -1 +1 @@\n+/* open\n@@ -9 +9 @@\n-hipFree(p);\n",
            ),
            "hip",
        ),
        (patch("src/k.F90", "@@ -1 +1 @@\n+!$acc loop\n"), EVERY_GPU),
        (
            patch("CMakeLists.txt", "@@ -1 +1 @@\n+add_library(a)\n"),
            "build",
        ),
        (patch("k.cpp", "@@ -1 +1 @@ __global__ void k(int *a)\n-a[0] = 1;\n+a[0] = 2;\n"), "cuda"),
        (patch("k.cpp", "@@ -1 +1 @@ void f() /* open\n+++ i; hipFree(p);\n"), "hip"),
        ("@@ -1 +1 @@\n+__global__ void k() {}\n".to_owned(), "cuda"),
        ("+hipFree(p);\n".to_owned(), "hip"),
        ("1c1\n< int a;\n---\n> __device__ int a;\n".to_owned(), "cuda"),
        ("+++ b/k.hip\n@@ -0,0 +1 @@\n+int a;\n".to_owned(), "hip"),
        ("diff --git a/k.cu b/k.cc\nrename from k.cu\nrename to k.cc\n".to_owned(), "cuda"),
        ("*** a/k.cpp\n--- b/k.cpp\n***************\n*** 1 ****\n--- 1 ----\n+ __global__ void k();\n".to_owned(), "cuda"),
        ("*** a/k.md\n--- b/k.md\n***************\n*** 1 ****\n--- 1 ----\n+ __global__ void k();\n".to_owned(), ""),
        ("Subject: x\n cuda\n@@ -1 +1 @@\n+int a;\n".to_owned(), ""),
        (patch("src/k.h", "@@ -1 +1 @@\n+// __device__\n"), ""),
        (patch("docs/cuda.md", "@@ -1 +1 @@\n+cudaFree(p)\n"), ""),
    ];
    for (text, kinds) in &cases {
        assert_kinds(&[
            ("third_party/fix.patch", text, kinds),
            ("fix.diff", &text.replace('\n', "\r\n"), kinds),
        ]);
    }
}

#[test]
fn a_header_counts_if_any_file_that_holds_kernels_reaches_it() {
    let holders = [
        (
            "lib/scale.cpp",
            "#include \"step.h\"\n__global__ void k() {}\n",
        ),
        (
            "lib/scale.kernel",
            "#include \"step.h\"\n__device__ int f();\n",
        ),
        (
            "lib/scale.hpp",
            "#include \"step.h\"\nKOKKOS_FUNCTION int f();\n",
        ),
        ("lib/scale.c", "#include \"step.h\"\n#pragma omp target\n"),
        ("lib/scale.F90", "include 'step.h'\n!$acc loop\n"),
        (
            "lib/scale.py",
            "source = \"\"\"\n#include \"step.h\"\n__global__ void k() {}\n\"\"\"\n",
        ),
        ("lib/s.txt", "#include \"step.h\"\n__global__ void k() {}\n"),
        (
            "lib/s.patch",
            "--- a/k.cu\n+++ b/k.cu\n@@ -1 +1 @@\n+#include \"step.h\"\n",
        ),
        (
            "lib/s.patch",
            "@@ -1 +1 @@\n #include \"step.h\"\n+__global__ void k();\n",
        ),
        (
            "lib/s.py",
            "s = r\"\"\"#include \"step.h\"\n__global__ void k() {}\n\"\"\"\n",
        ),
        (
            "lib/s.py",
            r#"s = '#include "step.h"\n__global__ void k() {}'"#,
        ),
        (
            "lib/s.py",
            "import a\n# See src/*.py\ns = '#include <step.h>\\n__global__ void k();'",
        ),
        (
            "lib/s.cpp",
            r##"auto s = "#include \"step.h\"\n" "__global__ void k();";"##,
        ),
        (
            "lib/s.cpp",
            "#include \"step.h\"\nKERNEL void k() { int i = threadIdx.x; }\n",
        ),
        (
            "lib/s.cpp",
            "#include \"step.h\"\n__attribute__((global)) void k() {}\n",
        ),
        (
            "lib/s.cpp",
            "#include \"step.h\"\nvoid f() { thrust::transform(thrust::device, a, b); }\n",
        ),
        (
            "lib/s.F90",
            "! see src/*.f90\n#include \"step.h\"\n!$acc kernels\n",
        ),
    ];
    for holder in holders {
        let why = why_cuda(&[holder, ("lib/step.h", "int step();\n")], "lib/step.h");
        assert_eq!(why, Some(format!("included by {}", holder.0)));
    }
    for bystander in [
        "#include \"step.h\"\n// __global__\n",
        "#include \"step.h\"\nvoid f() { cudaFree(p); }\n",
    ] {
        assert_eq!(
            why_cuda(
                &[("lib/a.cpp", bystander), ("lib/step.h", "int step();\n")],
                "lib/step.h"
            ),
            None
        );
    }
}

#[test]
fn an_included_file_counts_even_if_it_holds_kernels_itself() {
    let holder = ("k.cpp", "#include \"body.txt\"\n__global__ void k() {}\n");
    let before = [holder, ("body.txt", "__device__ int f();\n")];
    let after = [holder, ("body.txt", "__device__ long f();\n")];
    assert_eq!(code(&before, &after).cuda[0].why, "included by k.cpp");
}

#[test]
fn a_header_counts_behind_a_wrapper_of_the_same_name() {
    let kernel = ("k.cu", "#include \"compat/util.h\"\n");
    let wrapper = ("compat/util.h", "#include_next <util.h>\n");
    let before = [kernel, wrapper, ("inc/util.h", "int f();\n")];
    let after = [kernel, wrapper, ("inc/util.h", "long f();\n")];
    assert_eq!(
        code(&before, &after).cuda[0].why,
        "included by k.cu through compat/util.h"
    );
}

#[test]
fn a_fortran_module_counts_if_a_kernel_uses_it() {
    let tree = [
        ("k.F90", "use tables, only: a\n!$omp target\n"),
        ("util/tables.f90", "module tables\n"),
    ];
    assert_eq!(
        why_cuda(&tree, "util/tables.f90").unwrap(),
        "included by k.F90"
    );
    for (used, file) in [
        ("USE STEP_MOD", "step_mod.f90"),
        ("use step_mod", "step_mod.F"),
        ("use, non_intrinsic :: step_mod", "Step_Mod.f08"),
    ] {
        let tree = [("k.f90", &*format!("{used}\n!$acc kernels\n")), (file, "")];
        assert!(why_cuda(&tree, file).is_some(), "{used}");
    }
}

#[test]
fn a_header_still_counts_in_the_change_that_removes_its_last_kernel() {
    let before = [
        ("a.cpp", "#include \"a.h\"\n__global__ void k();\n"),
        ("a.h", "int a;\n"),
    ];
    let after = [("a.cpp", "#include \"a.h\"\n"), ("a.h", "long a;\n")];
    assert_eq!(code(&before, &after).cuda.len(), 2);
}

#[test]
fn a_kernel_is_seen_in_any_string_that_defines_one() {
    assert_kinds(&[
        (
            "a.h",
            "auto s = R\"(__device__ float* f(int n) {})\";",
            "cuda",
        ),
        (
            "a.py",
            "s = '__global__ __launch_bounds__(256) void k() {}'",
            "cuda",
        ),
        (
            "a.py",
            "log_softmax_source = '__global__ void k() {}'",
            "cuda",
        ),
        ("a.py", "print(f'__global__ void {name}() {{')", "cuda"),
        (
            "a.py",
            "raise Error('not a __device__ function (see above)')",
            "",
        ),
    ]);
}

#[test]
fn a_kernel_is_seen_in_a_file_of_any_name() {
    assert_kinds(&[
        ("gen/add.kernel", "__global__ void add() {}", "cuda"),
        ("notes.cfg", "cudaFree", ""),
    ]);
}
