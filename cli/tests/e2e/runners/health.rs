//! GPUs that fall sick. The cards are stand-ins: a folder of files, which a sample `nvidia-smi` reads.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use weft_protocol::AttemptStatus::{Errored, Failed, Passed};
use weft_protocol::CellStatus;

use super::{PLAIN, attempts, runner, write};
use crate::harness::*;

const SMI: &str = r#"#!/bin/sh
card=$(dirname "$0")
if [ -e "$card/lost" ]; then
  echo "Unable to determine the device handle for GPU0000:07:00.0: GPU is lost.  Reboot the system to recover this GPU"
  exit 15
fi
uuid=GPU-5d1c2a37-0b6e-4f0a-9c55-3e8f6a7b1d20
case $1 in
  *compute_cap*) echo "0, $uuid, NVIDIA H100 80GB HBM3, 9.0, 81559, 570.124.06, 00000000:07:00.0, Disabled" ;;
  *) echo "$uuid, 1, 81559, $(cat "$card/ecc" 2>/dev/null || echo 0), No" ;;
esac
"#;
const CELL: &str = "test/sm_90/cuda-12.8";

/// A machine with one H100 and CUDA 12.8. Its jobs find the card's folder in `$CARD`.
pub(super) fn on_machine(command: Cli, root: &Path) -> Cli {
    write(root.join("nvidia-smi"), SMI);
    write(root.join("usr/local/cuda-12.8/bin/nvcc"), "");
    write(
        root.join("usr/local/cuda-12.8/version.json"),
        r#"{"cuda": {"name": "CUDA SDK", "version": "12.8.1"}}"#,
    );
    let path = format!("{}:{}", root.display(), std::env::var("PATH").unwrap());
    command
        .arg("--system-root")
        .arg(root)
        .env("PATH", path)
        .env("CARD", root)
        .without("CUDA_VISIBLE_DEVICES")
}

async fn start_machine(weft: &Weft, name: &str, probe_every: &str) -> PathBuf {
    let (root, flags) = (
        weft.home.join(name),
        format!("{PLAIN} --pass-env CARD --probe-every {probe_every}"),
    );
    weft.online(
        name,
        on_machine(weft.worker_command(name, &flags).await, &root),
    )
    .await;
    root
}

async fn with_test(script: &str) -> Weft {
    let targets = "targets: {nvidia: {archs: [sm_90], toolkits: [12.8], runs_on: h100}}";
    let pipeline =
        format!("{targets}\njobs: {{test: {{gpus: 1, checkout: false, run: '{script}'}}}}");
    Weft::with(&pipeline)
        .config(|config| config.lease = Duration::from_secs(8))
        .start()
        .await
}

async fn quarantine(weft: &Weft, name: &str) -> Option<String> {
    runner(weft, name).await.machine.gpus[0].quarantine.clone()
}

#[tokio::test]
async fn a_gpu_lost_during_a_job_is_quarantined_and_the_cell_passes_elsewhere() {
    let weft = with_test(
        "echo $CUDA_VISIBLE_DEVICES >> $OUT/starts; until [ -e $CARD/sound ]; do sleep 0.05; done",
    )
    .await;
    let sick = start_machine(&weft, "sick", "200ms").await;
    let run = weft.start_run("main").await;
    until("the job", async || !weft.marks("starts").is_empty()).await;
    assert_eq!(
        weft.marks("starts"),
        ["GPU-5d1c2a37-0b6e-4f0a-9c55-3e8f6a7b1d20"]
    );
    write(start_machine(&weft, "sound", "1h").await.join("sound"), "");

    write(sick.join("lost"), "");
    let run = weft.finished(run).await;
    assert_eq!(attempts(&run, CELL), [("sick", Errored), ("sound", Passed)]);
    let first = &cell(&run, CELL).attempts[0];
    assert!(
        first.why.as_ref().unwrap().contains("GPU is lost") && !first.declared,
        "{first:?}"
    );
    assert!(
        until("the quarantine", async || quarantine(&weft, "sick").await)
            .await
            .contains("GPU is lost")
    );

    std::fs::remove_file(sick.join("lost")).unwrap();
    until("the GPU to return", async || {
        quarantine(&weft, "sick").await.is_none()
    })
    .await;
}

#[tokio::test]
async fn a_crashing_kernel_is_the_jobs_fault_whatever_it_prints() {
    let weft =
        with_test("echo uncorrectable ECC error encountered; echo GPU is lost; kill -SEGV $$")
            .await;
    start_machine(&weft, "box", "1h").await;
    let run = weft.run("main").await;
    assert_eq!(attempts(&run, CELL), [("box", Failed)]);
    assert_eq!(cell(&run, CELL).attempts[0].exit_code, Some(139));
    assert_eq!(quarantine(&weft, "box").await, None);
}

#[tokio::test]
async fn a_commit_that_breaks_every_card_is_stopped_at_two_and_they_can_be_resumed() {
    let weft = with_test("echo 1 > $CARD/ecc").await;
    for name in ["one", "two", "three"] {
        start_machine(&weft, name, "1h").await;
    }
    let run = weft.run("main").await;
    let tried = attempts(&run, CELL);
    assert_eq!(
        (cell(&run, CELL).status, tried.len()),
        (CellStatus::Failed, 2)
    );
    let name = tried[0].0;
    until("the quarantine", async || quarantine(&weft, name).await).await;
    weft.cli(&format!("runners resume {name}"))
        .await
        .expect_code(0);
    until("the GPU to return", async || {
        quarantine(&weft, name).await.is_none()
    })
    .await;
}

#[tokio::test]
async fn the_doctor_says_when_cuda_could_not_start_in_the_sandbox() {
    const ADVICE: &str = "nvidia-modprobe -u -c 0";
    let root = scratch();
    let doctor = || {
        on_machine(
            cli("doctor --json --containers none --data-dir").arg(root.path()),
            root.path(),
        )
    };
    write(root.path().join("dev/nvidiactl"), "");
    let before = doctor().await.json::<Value>();
    if before["sandbox"].is_null() {
        return skip("this kernel allows no sandbox");
    }
    assert!(before["problems"].to_string().contains(ADVICE), "{before}");
    write(root.path().join("dev/nvidia-uvm"), "");
    assert!(!doctor().await.stdout.contains(ADVICE));
}

#[tokio::test]
async fn the_doctor_shows_what_it_finds_and_how_to_mend_what_is_wrong() {
    let root = scratch();
    let doctor = || {
        on_machine(
            cli(&format!("doctor {PLAIN} --data-dir")).arg(root.path()),
            root.path(),
        )
    };
    let found = doctor()
        .await
        .expect_code(0)
        .expect_text("sm_90, NVIDIA H100 80GB HBM3, 81559 MiB, driver 570.124.06");
    found
        .expect_text("CUDA 12.8.1 in")
        .expect_text("h100, linux");
    write(
        root.path().join("usr/local/cuda-13.0/version.json"),
        r#"{"cuda": {"version": "13.0.2"}}"#,
    );
    write(root.path().join("usr/local/cuda-13.0/bin/nvcc"), "");
    write(root.path().join("ecc"), "3");
    doctor()
        .await
        .expect_code(1)
        .expect_text("uncorrected memory errors (3)")
        .expect_text("CUDA 13.0.2 needs driver 580");
}
