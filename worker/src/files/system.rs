//! Says what kind of machine this is, as far as that decides whether another's build products suit it.

use std::fs;
use std::sync::LazyLock;

use itertools::Itertools;

use crate::platform;

/// The starts of the names of the instruction sets that `-march=native` makes most use of.
const INSTRUCTION_SETS: [&str; 11] = [
    "amx", "asimd", "avx", "bf16", "bmi", "f16c", "fma", "i8mm", "sme", "sse", "sve",
];

/// The kind of processor, with its vector instructions.
pub(super) static PROCESSOR: LazyLock<String> = LazyLock::new(|| {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let kind = match platform::has_linux_features() {
        true => instruction_sets(&info),
        false => platform::processor().unwrap_or_default(),
    };
    format!("{} {kind}", std::env::consts::ARCH)
});

/// The operating system and its release, which bring the compiler and the C library of a job without an image.
pub(super) static RELEASE: LazyLock<String> = LazyLock::new(|| {
    let about = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let is_telling = |line: &&str| line.starts_with("ID=") || line.starts_with("VERSION_ID=");
    let release = match platform::has_linux_features() {
        true => about.lines().filter(is_telling).sorted().join(" "),
        false => platform::release().unwrap_or_default(),
    };
    format!("{} {release}", std::env::consts::OS)
});

fn instruction_sets(cpu_info: &str) -> String {
    let is_list = |line: &&str| line.starts_with("flags") || line.starts_with("Features");
    let flags = cpu_info.lines().find(is_list).unwrap_or_default();
    flags
        .split_whitespace()
        .filter(|flag| INSTRUCTION_SETS.iter().any(|set| flag.starts_with(set)))
        .sorted()
        .join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processors_differ_by_their_instructions_and_not_by_their_kernels() {
        let sets = |flags| instruction_sets(&format!("processor\t: 0\nflags\t\t: {flags}\n"));
        assert_eq!(sets("fpu sse2 avx2 pti"), sets("avx2 sse2 ibrs"));
        assert_ne!(sets("sse2 avx2"), sets("sse2 avx2 avx512f"));
        assert_eq!(instruction_sets("Features\t: fp sve asimd"), "asimd sve");
    }
}
