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

macro_rules! base {
    ($path:literal) => {
        ($path, include_str!(concat!("../sample/base/", $path)))
    };
}

const OCCUPANCY: (&str, &str) = base!("src/occupancy.h");
const BASE: Files = &[
    base!(".weft.yml"),
    base!("README.md"),
    base!("build.sh"),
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
    let blanks = [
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
