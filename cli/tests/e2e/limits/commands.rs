//! Commands.

use std::fs::{self, File};

use nix::sys::resource::{Resource, setrlimit};

use super::{THREADS, list, pipelines};
use crate::harness::*;

pub(super) const CAP: u64 = 96 << 20;
/// A report's longest element is held whole, and so is a file of benchmarks.
pub(super) const CAP_OF_JOBS: u64 = CAP + (256 << 20);

/// Its exit code and all that it printed. Its standard input never ends.
pub(super) async fn capped(cap: u64, cli: Cli) -> (Option<i32>, String) {
    let mut command = tokio::process::Command::from(cli.env(THREADS.0, THREADS.1).into_command());
    // SAFETY: the closure makes one async-signal-safe call.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_DATA, cap, cap)?)) };
    let output = command
        .stdin(File::open("/dev/zero").unwrap())
        .kill_on_drop(true)
        .output();
    let output = within("a capped command", output).await.unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    )
}

async fn expect_refusal(cli: Cli, words: &str) {
    let (code, said) = capped(CAP, cli).await;
    assert!(
        code == Some(2) && said.contains(words),
        "expected {words:?}, and got {code:?}: {said:.2000}"
    );
}

#[tokio::test]
async fn the_cap_binds() {
    let repo = GitRepo::new(&[(
        ".weft.yml",
        "jobs: {hog: {per: run, run: dd if=/dev/zero of=/dev/null bs=200M count=1}}",
    )]);
    let data = scratch();
    let exec = || {
        cli("exec hog --containers none --sandbox none --data-dir")
            .arg(data.path())
            .dir(repo.path())
    };
    assert_eq!(
        (
            capped(CAP, exec()).await.0,
            capped(CAP_OF_JOBS, exec()).await.0
        ),
        (Some(1), Some(0))
    );
}

#[tokio::test]
async fn pipelines_beyond_a_limit_are_refused() {
    let folder = scratch();
    for (pipeline, words) in pipelines() {
        fs::write(folder.path().join(".weft.yml"), pipeline).unwrap();
        expect_refusal(cli("check").dir(&folder), words).await;
    }
}

#[tokio::test]
async fn included_files_beyond_a_limit_are_refused() {
    for (files, bytes, words) in [
        (257, 1, "256"),
        (1, 200 << 20, "1 MiB"),
        (200, 1_000_000, "4 MiB"),
    ] {
        let folder = scratch();
        let pipeline = "include: [ci/*.yml]\njobs: {check: {per: run, run: make}}";
        fs::write(folder.path().join(".weft.yml"), pipeline).unwrap();
        fs::create_dir(folder.path().join("ci")).unwrap();
        for number in 0..files {
            fs::write(
                folder.path().join(format!("ci/{number}.yml")),
                "#".repeat(bytes),
            )
            .unwrap();
        }
        expect_refusal(cli("check").dir(&folder), words).await;
    }
}

#[tokio::test]
async fn a_source_file_larger_than_memory_counts_as_gpu_code() {
    let pipeline = "
targets: {nvidia: {archs: [sm_90]}, amd: {archs: [gfx90a], when: {labels: [amd]}}}
jobs: {build: {run: make}}";
    let clone = GitRepo::new(&[(".weft.yml", pipeline)]);
    clone.git("switch -q -c change");
    clone.commit(&[("vast.cpp", &"int abc;\n".repeat(12 << 20))], "Change");
    let (code, said) = capped(CAP, cli("plan --base main").dir(clone.path())).await;
    assert!(
        code == Some(0) && said.contains("build/gfx90a"),
        "{code:?}: {said:.2000}"
    );
}

#[tokio::test]
async fn endless_files_and_vast_arguments_are_refused() {
    let weft = Weft::start("jobs: {check: {per: run, run: make}}").await;
    let clone = GitRepo::new(&[]);
    clone.commit(&[("a.c", "int a;\n")], "Change");
    let wide = format!(
        "template:\n  a: &a {}\n  b: {}\n",
        list("0", 30_000),
        list("*a ", 30_000)
    );
    let long = format!(
        "template:\n  a: &a {}\n  b: {}\n",
        "x".repeat(100_000),
        list("*a ", 30_000)
    );
    fs::write(weft.home.join("wide.yml"), wide).unwrap();
    fs::write(weft.home.join("long.yml"), long).unwrap();
    for (command, words) in [
        (weft.cli("check /dev/zero"), "1 MiB"),
        (
            weft.cli("plan --pipeline /dev/zero").dir(clone.path()),
            "1 MiB",
        ),
        (
            weft.cli("exec check --pipeline /dev/zero")
                .dir(clone.path()),
            "1 MiB",
        ),
        (
            weft.cli("replay --pipeline /dev/zero").dir(clone.path()),
            "1 MiB",
        ),
        (weft.cli("replay -n 10001").dir(clone.path()), "10000"),
        (
            weft.cli(&format!("repo add {REPO} --pipeline /dev/zero")),
            "larger than",
        ),
        (weft.cli("secret set KEY"), "64 KiB"),
        (weft.cli("login"), "64 KiB"),
        (
            weft.cli("runs")
                .without("WEFT_TOKEN")
                .env("WEFT_TOKEN_FILE", "/dev/zero"),
            "64 KiB",
        ),
        (
            weft.cli("worker --engine slurm --pools /dev/zero"),
            "256 KiB",
        ),
        (
            weft.cli("worker --engine slurm --pools wide.yml"),
            "aliases expand",
        ),
        (
            weft.cli("worker --engine slurm --pools long.yml"),
            "aliases expand",
        ),
        (weft.cli("worker --slots 1025"), "1024"),
        (weft.cli("doctor --replay /dev/zero"), "16 MiB"),
        (weft.cli("inspect /dev/zero"), "not a file"),
        (
            weft.cli("token create --role viewer --name")
                .arg("x".repeat(100_000)),
            "100 characters",
        ),
        (
            weft.cli("run main --cells").arg("x".repeat(100_000)),
            "4096 bytes",
        ),
    ] {
        expect_refusal(command, words).await;
    }
}
