//! Input beyond its limit, given to the real binary while the kernel caps its memory.
//!
//! The cap is `RLIMIT_DATA`, which counts all writable private memory, used or not. A process that wants more aborts.

mod archives;
mod binaries;
mod commands;
mod jobs;
mod server;

use nix::libc;

use crate::harness::Process;

/// Each thread's stack counts toward the cap, so their number must not depend on the machine.
const THREADS: (&str, &str) = ("TOKIO_WORKER_THREADS", "2");

/// For a process that runs already.
fn cap_memory(process: &Process, bytes: u64) {
    let cap = libc::rlimit {
        rlim_cur: bytes,
        rlim_max: bytes,
    };
    let pid = process.id().cast_signed();
    // SAFETY: one pointer is to a live value, and the other may be null.
    let result = unsafe { libc::prlimit(pid, libc::RLIMIT_DATA, &cap, std::ptr::null_mut()) };
    assert_eq!(result, 0);
}

/// `mebibytes` of one byte, compressed with zstd to about 50 bytes each.
fn squeezed(byte: u8, mebibytes: usize) -> Vec<u8> {
    let frame = zstd::encode_all(&vec![byte; 1 << 20][..], 1).unwrap();
    frame.repeat(mebibytes)
}

/// A list of `count` times `item`, as JSON and YAML write it.
fn list(item: &str, count: usize) -> String {
    format!("[{}{item}]", format!("{item},").repeat(count - 1))
}

/// Pipelines beyond a limit, each with the words that refuse it.
fn pipelines() -> Vec<(String, &'static str)> {
    let job = |more: &str| format!("jobs: {{check: {{per: run, run: make, {more}}}}}\n");
    let laughs: String = (1..30)
        .map(|at| format!("x-{at}: &a{at} {}\n", list(&format!("*a{} ", at - 1), 9)))
        .collect();
    let values = |count| format!("{:?}", Vec::from_iter(0..count));
    let axes = |axes, count| {
        (0..axes)
            .map(|axis| format!("a{axis}: {},", values(count)))
            .collect::<String>()
    };
    let named = |count, value: &str| {
        String::from_iter((0..count).map(|number| format!("n{number}: {value},")))
    };
    let long = "x".repeat(500_000);
    vec![
        (
            format!("{}#{}", job(""), "x".repeat(3 << 20)),
            "limit of 1 MiB",
        ),
        (
            format!("x-0: &a0 [x]\n{laughs}{}", job("")),
            "250,000 nodes",
        ),
        (
            format!("x-0: &a {long}\nx-1: {}\n{}", list("*a ", 10_000), job("")),
            "limit of 16 MiB",
        ),
        (format!("jobs:\n{}x", "- ".repeat(100_000)), "64 levels"),
        (
            job(&format!("matrix: {{{}}}", axes(30, 100))),
            "10,000 cells",
        ),
        (
            job(&format!("shards: 100, matrix: {{{}}}", axes(3, 10))),
            "10,000 cells",
        ),
        (
            job(&format!(
                "env: {{LONG: {}}}, shards: 10, matrix: {{{}}}",
                &long[..100_000],
                axes(3, 10)
            )),
            "128 MiB",
        ),
        (job(&format!("only: {}", &long[..5000])), "4096 bytes"),
        (
            format!(
                "templates:\n  t: {{env: {{A: {long}}}}}\njobs: {{{}}}",
                named(1000, "{extends: t, run: x}")
            ),
            "32 MiB",
        ),
        (
            format!(
                "triggers: {{manual: {{inputs: {{{}}}}}}}\n{}",
                named(10_000, "{default: a}"),
                job("")
            ),
            "64",
        ),
        (
            format!(
                "targets: {{{}}}\n{}",
                named(10_000, "{backend: true}"),
                job("")
            ),
            "32",
        ),
    ]
}
