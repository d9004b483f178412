//! Finds code that runs on a GPU, in CUDA's syntax or through a layer that hides the vendor.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::CodeKind;
use super::content::pattern;

/// Layers and directives whose code is compiled for whichever GPU the build has.
pub(super) static PORTABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"
          \b (?: Kokkos | KokkosBlas | KokkosSparse | Cabana | RAJA | alpaka | yakl | YAKL | occa | hemi | umpire ) (?: :: | / )
        | \b namespace \s+ (?: \w+ \s* = \s* (?: :: )? )? (?: Kokkos | RAJA | alpaka | yakl ) \b
        | \b (?: import | from ) [\ \t]+ pykokkos \b
        | \b (?: Kokkos | Cabana ) _ \w+ \. hpp | \b (?: YAKL | occa ) \. h
        | \b (?: KOKKOS | RAJA | ALPAKA | YAKL | HEMI | AMREX_GPU | CHAI ) _ [A-Z]
        | \b amrex :: (?: ParallelFor | Gpu ) | \b mfem :: forall | \b MFEM_FORALL
        | \b [A-Z][A-Z0-9_]* _ (?: HOST_DEVICE | DEVICE_FUNC ) \b
        | \b (?: (?: [A-Z][A-Z0-9]* _ )? HOST _? DEVICE (?: _INLINE )? | GT_FUNCTION (?: _DEVICE )? | XGBOOST_DEV (?: ICE | _INLINE ) )
          \s+ [A-Za-z_~]
        | ^ [\ \t]* (?: (?: static | inline | constexpr ) [\ \t]+ )* [A-Z][A-Z0-9_]* _DEVICE [\ \t]+
          (?: inline | static | constexpr | void | bool | int | float | double | auto ) \b
        | @ (?: kernel \s+ void | outer \b )
        | (?: \# [\ \t]* pragma [\ \t]+ | \b (?: _Pragma | __pragma ) \s* \( \s* "? \s*
            | ^ (?: [\ \t]* ! | [cC*] ) \$ | \[\[ \s* )
          (?i: omp (?: \s+ | \\ \r? \n | & \s* ! \$ omp &? | :: directive \s* \( )+
                   (?: target | (?: begin \s+ )? declare [\ \t_]+ target | requires \s+ unified | metadirective ) \b
             | acc [\ \t]+ [a-z]+ )
        | \b (?i: omp_target_ \w | omp_ (?: get_num_devices | is_initial_device | [gs]et_default_device ) )
        | \b _OPENACC \b | < openacc \. h > | ^ [\ \t]* (?i: use [\ \t]+ openacc ) \b
        "#,
    )
});

/// CUDA Fortran, in any letter case.
pub(super) static CUDA_FORTRAN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i: \b attributes \s* \( [^)\n]* \b (?: global | device | managed | constant | shared ) \b
             | ^ [\ \t]* ! [$@] cuf \b
             | , \s* (?: device | managed | pinned ) \s* (?: , [^:\n]* )? :: \s )",
    )
});

static CUDA_KERNEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"
          (?: \b | \\ [nt] ) __ (?: global | device | shared ) __ \b | <<< [^<;] [^;]{0,400} >>> \s* \( | \b hipLaunchKernel
        | \b __attribute__ \s* \( \( \s* (?: host \s* , \s* )? (?: global | device ) \s* [,)]
        | \b (?: threadIdx | blockIdx ) \. [xyz] \b | \b hip (?: Thread | Block ) Idx_ [xyz] \b
        | \b thrust :: (?: device (?: _vector | _ptr )? \b | (?: cuda | hip ) :: par ) | < hipstdpar /
        ",
    )
});
static FOR_HIP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b hip (?: / | [A-Z] | :: | stdpar ) | \b __HIP"));
static SYCL_KERNEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b sycl \s* :: \s* (?: handler | nd_item | nd_range | queue | item ) \b | \b SYCL_EXTERNAL \b",
    )
});

/// Each of the patterns above needs one of these, which are far quicker to look for.
static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"__global__ | __device__ | <<< | hipLaunchKernel | sycl | SYCL_EXTERNAL | Kokkos | KOKKOS_ | Cabana | RAJA
        | alpaka | ALPAKA_ | yakl | YAKL | occa[:/.] | hemi[:/] | HEMI_ | CHAI_ | amrex | AMREX_GPU | mfem | MFEM_
        | __shared__ | __attribute__\s*\(\(\s*(?:host|global|device) | Idx[._][xyz] | thrust:: | hipstdpar | umpire | pykokkos | GT_FUNCTION | XGBOOST_DEV
        | HOST_?DEVICE | _DEVICE_FUNC | _DEVICE[\ \t]+[a-z] | @kernel | @outer | [\ \t$\x22(\[] (?: omp | OMP | Omp | acc | ACC | Acc ) [\ \t_:]
        | openacc | OPENACC | OpenACC | [$@] (?: cuf | CUF ) | attributes | ATTRIBUTES | Attributes",
    )
});

/// Whether `text` is worth the closer look of [`kinds_in`].
pub(super) fn may_be_in(text: &[u8]) -> bool {
    SIGNS.is_match(text)
}

/// The kinds of kernel in `code`, which has no comments. Calling a GPU's API from the host is not enough.
pub(super) fn kinds_in(code: &[u8]) -> Vec<CodeKind> {
    if PORTABLE.is_match(code) {
        return CodeKind::GPU.to_vec();
    }
    let has_cuda_syntax = CUDA_KERNEL.is_match(code);
    let holds = |kind: &CodeKind| match kind {
        CodeKind::Cuda => has_cuda_syntax || CUDA_FORTRAN.is_match(code),
        CodeKind::Hip => has_cuda_syntax && FOR_HIP.is_match(code),
        CodeKind::Sycl => SYCL_KERNEL.is_match(code),
        CodeKind::Build => false,
    };
    CodeKind::GPU.into_iter().filter(holds).collect()
}
