//! The script of a trial's job, and what its output says.

use std::fmt::Write;
use std::path::PathBuf;

use weft_pipelines::Vendor;
use weft_protocol::worker::{Outcome, Verdict};

use super::Step;
use crate::detect::compiler;
use crate::files;
use crate::job::script::quote;

/// Starts the line that the script prints as it begins each step.
const MARK: &str = "weft doctor: ";
const NO_COMPILER: &str = "weft doctor: no compiler";
/// What each kernel's program prints once it has checked its numbers.
const PROOF: &str = "the kernel gave the right result";
/// A pod's whole report must fit in 4 KiB.
const MAX_DETAIL: usize = 300;

/// The name of a kernel's file, its source, and the flag that compiles it.
fn kernel(vendor: Vendor, arch: &str) -> (&'static str, &'static str, String) {
    let gpu_source = include_str!("kernel.cu");
    // Machine code alone is built, so that the kernel runs only if the architecture was detected rightly.
    match vendor {
        Vendor::Nvidia => {
            let virtual_arch = arch.replace("sm_", "compute_");
            (
                "kernel.cu",
                gpu_source,
                format!("-gencode=arch={virtual_arch},code={arch}"),
            )
        }
        Vendor::Amd => ("kernel.cu", gpu_source, format!("--offload-arch={arch}")),
        // No trial gets this far with Apple's GPU.
        Vendor::Intel | Vendor::Apple => (
            "kernel.cpp",
            include_str!("kernel.cpp"),
            "-fsycl".to_owned(),
        ),
    }
}

/// Compiles and runs a kernel in PowerShell. Windows has no device files to open.
pub(super) fn in_powershell(vendor: Vendor, arch: &str) -> String {
    let ((file, source, flags), compiler) = (kernel(vendor, arch), compiler(vendor));
    format!(
        "if (-not (Get-Command {compiler} -ErrorAction Ignore)) {{ '{NO_COMPILER}'; exit 0 }}\n\
         '{MARK}{}'\n\
         Set-Content {file} @'\n{source}'@\n\
         {compiler} '{flags}' {file} -o kernel.exe\n\
         '{MARK}{}'\n\
         ./kernel.exe\n",
        Step::Compile,
        Step::Run
    )
}

/// Opens the GPU's device files, and compiles and runs a kernel for it. Any POSIX shell can run it.
pub(super) fn for_gpu(vendor: Vendor, arch: &str, nodes: &[PathBuf]) -> String {
    let (file, source, flags) = kernel(vendor, arch);
    let mut script = format!("echo '{MARK}{}'\n", Step::Open);
    for node in nodes {
        let node = quote(&files::text(node));
        writeln!(script, "ls {node} > /dev/null; (exec 3<> {node})").ok();
    }
    let (compiler, flags) = (compiler(vendor), quote(&flags));
    script
        + &format!(
            "command -v {compiler} > /dev/null || {{ echo '{NO_COMPILER}'; exit 0; }}\n\
             echo '{MARK}{}'\n\
             cat > {file} <<'END_OF_KERNEL'\n{source}END_OF_KERNEL\n\
             {compiler} {flags} {file} -o kernel\n\
             echo '{MARK}{}'\n\
             ./kernel\n",
            Step::Compile,
            Step::Run
        )
}

/// How far a trial's job came.
#[derive(Debug, PartialEq)]
pub(super) enum Progress {
    KernelRan,
    NoCompiler,
    Failed(Step, String),
}

pub(super) fn progress(outcome: &Outcome, log: &str) -> Progress {
    let (mut step, mut said) = (Step::Start, Vec::new());
    for line in log.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match line.strip_prefix(MARK).and_then(|name| name.parse().ok()) {
            Some(next) => (step, said) = (next, Vec::new()),
            None => said.push(line),
        }
    }
    let has_passed = outcome.verdict == Verdict::Passed;
    if has_passed && step == Step::Run && said.contains(&PROOF) {
        return Progress::KernelRan;
    }
    if has_passed && said.contains(&NO_COMPILER) {
        return Progress::NoCompiler;
    }
    let is_error = |line: &&&str| {
        ["error", "fatal"]
            .iter()
            .any(|sign| line.to_lowercase().contains(sign))
    };
    let own_words = said.iter().find(is_error).or(said.last()).copied();
    let why = match outcome.verdict {
        Verdict::Passed => Some("its program ended without the kernel's result"),
        Verdict::Failed if step != Step::Start => own_words.or(outcome.why.as_deref()),
        _ => outcome.why.as_deref(),
    };
    Progress::Failed(
        step,
        why.unwrap_or_default().chars().take(MAX_DETAIL).collect(),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_failing_step_is_the_last_that_began_and_its_first_error_explains_it() {
        let log = "weft doctor: open\nweft doctor: compile\nnvcc fatal : Unsupported gpu architecture\nstopping\n";
        assert_eq!(
            progress(&Outcome::new(Verdict::Failed, None), log),
            Progress::Failed(
                Step::Compile,
                "nvcc fatal : Unsupported gpu architecture".to_owned()
            )
        );
    }

    #[test]
    fn both_programs_print_the_proof_that_is_looked_for() {
        assert!(
            Vendor::ON_LINUX
                .iter()
                .all(|vendor| for_gpu(*vendor, "any", &[]).contains(PROOF))
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 128, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn only_a_pass_that_printed_the_proof_ran_the_kernel(
            log in "(weft doctor: (run|compile)\n|the kernel gave the right result\n|(?s:.)){0,6}",
            verdict in prop::sample::select(&[Verdict::Passed, Verdict::Failed, Verdict::Errored][..]),
        ) {
            let has_run = progress(&Outcome::new(verdict, None), &log) == Progress::KernelRan;
            prop_assert!(!has_run || verdict == Verdict::Passed && log.contains(PROOF));
        }
    }
}
