//! What a job prints, and the files that it leaves.

use super::commands::{CAP, CAP_OF_JOBS, capped};
use crate::harness::*;

/// Runs each job of `pipeline` under its cap. It must exit with its code, and say its words briefly.
async fn expect_ends(pipeline: &str, jobs: &[(&str, u64, i32, &str)]) {
    let (repo, data) = (GitRepo::new(&[(".weft.yml", pipeline)]), scratch());
    for &(job, cap, code, words) in jobs {
        let exec = cli(&format!(
            "exec {job} --max-log 4KiB --containers none --sandbox none --data-dir"
        ));
        let (got, said) = capped(cap, exec.arg(data.path()).dir(repo.path())).await;
        assert!(
            got == Some(code) && said.contains(words) && said.len() < 10_000,
            "{job}: {got:?} {said:.2000}"
        );
    }
}

#[tokio::test]
async fn reports_beyond_a_limit_fail_their_cell_and_a_flood_of_output_is_cut() {
    let pipeline = r#"
jobs:
  deep: {per: run, reports: [r.xml], run: "{ echo '<testsuite>'; yes '<a>' | head -n 100000; } > r.xml || true"}
  long: {per: run, reports: [r.xml], run: "echo '<testsuite>' > r.xml; truncate -s 10G r.xml"}
  endless: {per: run, reports: [r.xml], run: ln -s /dev/zero r.xml}
  loud: {per: run, run: head -c 120M /dev/zero; echo the end}
"#;
    let jobs = [
        ("deep", CAP, 1, "more than 100 deep"),
        ("long", CAP_OF_JOBS, 1, "more than 256 MiB"),
        ("endless", CAP, 1, "outside the workspace"),
        ("loud", CAP, 0, "the end"),
    ];
    expect_ends(pipeline, &jobs).await;
}

#[tokio::test]
async fn lists_outputs_and_binaries_beyond_a_limit_fail_their_cell() {
    let pipeline = r#"
jobs:
  endless: {per: run, run: make, split: "while head -c 4M /dev/zero; do sleep 0.01; done"}
  many: {per: run, run: make, split: seq 2000000}
  long: {per: run, run: make, split: "head -c 10M /dev/zero | tr '\\0' a"}
  outputs: {per: run, run: truncate -s 10G "$WEFT_OUTPUT"}
  binary: {per: run, binaries: [a.so], run: cp /bin/true a.so; truncate -s 1G a.so}
"#;
    let jobs = [
        ("endless", CAP, 1, "16 MiB"),
        ("many", CAP, 1, "100000"),
        ("long", CAP, 1, "4000"),
        ("outputs", CAP, 1, "64 KiB"),
        ("binary", CAP, 1, "no GPU code"),
    ];
    expect_ends(pipeline, &jobs).await;
}

#[tokio::test]
async fn files_of_benchmarks_beyond_a_limit_fail_their_cell() {
    let pipeline = r#"
x-job: &job {per: run, benchmarks: [b.json]}
jobs:
  vast: {<<: *job, run: truncate -s 10G b.json}
  endless: {<<: *job, run: ln -s /dev/zero b.json}
  deep: {<<: *job, run: "head -c 10M /dev/zero | tr '\\0' '[' > b.json"}
  many: {<<: *job, run: "{ echo '['; seq -s, 6000000; echo ']'; } > b.json"}
  long: {<<: *job, run: "{ printf '[\"'; head -c 40M /dev/zero | tr '\\0' a; echo '\"]'; } > b.json"}
"#;
    let jobs = [
        ("vast", CAP, 1, "256 MiB"),
        ("endless", CAP, 1, "outside the workspace"),
        ("deep", CAP, 1, "cut short"),
        ("many", CAP + (32 << 20), 1, "1000000 entries"),
        ("long", CAP, 1, "32 MiB"),
    ];
    expect_ends(pipeline, &jobs).await;
}

#[tokio::test]
async fn artifacts_larger_than_memory_arrive_and_those_beyond_a_limit_fail_their_cell() {
    let pipeline = r#"
jobs:
  large: {per: run, artifacts: [a], run: truncate -s 128M a}
  takes: {per: run, needs: large, run: wc -c a}
  vast: {per: run, artifacts: [a, b], run: truncate -s 300G a b}
"#;
    let jobs = [
        ("takes", CAP, 0, "134217728 a"),
        ("vast", CAP, 1, "512 GiB"),
    ];
    expect_ends(pipeline, &jobs).await;
}
