//! A small GPU library, and the changes that the demo makes to it.

use std::path::Path;

use chrono::{Months, Utc};

use crate::github::Files;

/// Uses an intrinsic that only NVIDIA has, in a header that a CUDA kernel includes.
pub const NVIDIA_ONLY: Files = &[(
    "include/dot.h",
    include_str!("../sample/changes/dot_nvidia_only.h"),
)];
/// Mends [`NVIDIA_ONLY`].
pub const PORTABLE: Files = &[(
    "include/dot.h",
    include_str!("../sample/changes/dot_portable.h"),
)];
/// Fails the test `launch.cooperative`, on Turing alone.
pub const TURING_REGRESSION: Files = &[(
    "src/occupancy.h",
    include_str!("../sample/changes/occupancy_doubled.h"),
)];
/// Undoes [`TURING_REGRESSION`].
pub const TURING_REVERT: Files = &[OCCUPANCY];
/// Changes code, and breaks nothing.
pub const LARGER_BLOCKS: Files = &[(
    "src/tuning.h",
    "#pragma once\n\n#define BLOCK_THREADS 256\n",
)];

/// Slows the benchmark `transpose/4096` down, on Turing alone.
pub const LARGER_TILES: Files = &[("bench/tiles.h", "#pragma once\n\n#define TILE_KIB 32\n")];

/// Changes one kernel for Hopper and later, where it then spills registers.
pub const HOPPER_ONLY: Files = &[(
    "include/axpy.h",
    include_str!("../sample/changes/axpy_batched_on_hopper.h"),
)];
/// Changes a file that every build reads, and nothing that any of them makes.
pub const COMMENT_ONLY: Files = &[(
    "include/axpy.h",
    concat!(
        "/* y = a * x + y */\n",
        include_str!("../sample/base/include/axpy.h")
    ),
)];

/// The build script, edited to compile the kernels for one architecture of each vendor, whichever it is asked for.
pub fn build_for_fixed_archs() -> (&'static str, String) {
    let (path, script) = BUILD_SCRIPT;
    let script = script.replace(r#"--offload-arch="$WEFT_ARCH""#, "--offload-arch=gfx90a");
    (path, script.replace(r#"-arch="$WEFT_ARCH""#, "-arch=sm_75"))
}

macro_rules! base {
    ($path:literal) => {
        ($path, include_str!(concat!("../sample/base/", $path)))
    };
}

const OCCUPANCY: (&str, &str) = base!("src/occupancy.h");
const BUILD_SCRIPT: (&str, &str) = base!("build.sh");
const BASE: Files = &[
    base!(".weft.yml"),
    base!("README.md"),
    BUILD_SCRIPT,
    base!("bench/bench.c"),
    base!("bench/tiles.h"),
    base!("include/axpy.h"),
    base!("include/dot.h"),
    base!("sim/gpu.h"),
    base!("src/kernels.cu"),
    base!("src/tuning.h"),
    base!("tests/tests.c"),
    OCCUPANCY,
];

/// A vendor's toolkit, as the pipeline names it.
#[derive(Clone, Debug)]
pub struct Toolkit {
    pub version: String,
    /// None if it is not installed: the host's C compiler then does all.
    pub compiler: Option<&'static str>,
}

/// The library's first commit. A file named after an architecture in `faults` makes its next test run flaky.
pub fn files(cuda: &Toolkit, rocm: &Toolkit, faults: &Path) -> Vec<(&'static str, String)> {
    let binaries = |toolkit: &Toolkit| {
        toolkit
            .compiler
            .map_or("", |_| "build/kernels.bin")
            .to_owned()
    };
    let blanks = [
        ("@CUDA_BINARIES@", binaries(cuda)),
        ("@ROCM_BINARIES@", binaries(rocm)),
        ("@CUDA_VERSION@", cuda.version.clone()),
        (
            "@CUDA_COMPILER@",
            cuda.compiler.unwrap_or_default().to_owned(),
        ),
        ("@ROCM_VERSION@", rocm.version.clone()),
        (
            "@ROCM_COMPILER@",
            rocm.compiler.unwrap_or_default().to_owned(),
        ),
        (
            "@IN_THREE_MONTHS@",
            (Utc::now().date_naive() + Months::new(3)).to_string(),
        ),
        (
            "@FAULTS@",
            serde_json::Value::from(faults.to_string_lossy()).to_string(),
        ),
    ];
    let fill = |text: &str| {
        blanks.iter().fold(text.to_owned(), |text, (blank, value)| {
            text.replace(blank, value)
        })
    };
    BASE.iter()
        .map(|(path, text)| (*path, fill(text)))
        .collect()
}
