//! NVIDIA's cards as NVML describes them. The library is a stand-in, `nvml.c`, which the real wrapper loads.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use weft_protocol::CellStatus;

use super::exec::Here;
use super::{PLAIN, runner, write};
use crate::harness::*;

/// Builds the library in `folder`. Like the real one, it names libpthread and libdl.
fn build_nvml(folder: &Path) -> Option<()> {
    write(folder.join("nvml.c"), include_str!("nvml.c"));
    let flags = "-shared -fPIC nvml.c -o libnvidia-ml.so.1 -Wl,--no-as-needed -l:libpthread.so.0 -l:libdl.so.2";
    let built = Command::new(require("cc")?)
        .args(flags.split(' '))
        .current_dir(folder)
        .status();
    assert!(built.unwrap().success());
    Some(())
}

/// `folder` holds the library and the card's state.
fn with_nvml(command: Cli, folder: &Path) -> Cli {
    command
        .env("LD_LIBRARY_PATH", folder)
        .env("OUT", folder)
        .without("CUDA_VISIBLE_DEVICES")
}

fn doctor(folder: &Path, flags: &str) -> Cli {
    with_nvml(
        cli(&format!("doctor {flags} {PLAIN} --data-dir")).arg(folder),
        folder,
    )
}

#[tokio::test]
async fn nvml_tells_a_jobs_own_faults_from_the_cards() {
    let pipeline = r#"
        targets: {nvidia: {archs: [sm_80]}}
        jobs: {test: {gpus: 1, matrix: {xid: [31, 74, 79]}, run: 'echo $WEFT_MATRIX_XID > $OUT/xid; exit 1'}}
    "#;
    let here = Here::new(pipeline, &[]);
    let out = here.out.path();
    let Some(()) = build_nvml(out) else { return };
    let gpu = &doctor(out, "--json").await.json::<Value>()["machine"]["gpus"][0];
    assert_eq!(
        (&gpu["arch"], &gpu["memory_mib"], &gpu["driver"]),
        (&"sm_80".into(), &40960.into(), &"580.65.06".into())
    );
    let exec = |xid| with_nvml(here.exec(&format!("test/sm_80/xid={xid}")), out);
    exec(31).await.expect_code(1);
    exec(74).await.expect_code(3).expect_text("Xid 74");
    exec(79)
        .await
        .expect_code(3)
        .expect_text("Xid 79: it has fallen off the bus");
}

#[tokio::test]
async fn memory_in_use_shuts_out_only_a_card_that_should_be_empty() {
    let folder = scratch();
    let out = folder.path();
    let Some(()) = build_nvml(out) else { return };
    write(out.join("used"), "9000");
    doctor(out, "")
        .await
        .expect_code(1)
        .expect_text("9000 of its 40960 MiB are in use");
    doctor(out, "--shared-gpus").await.expect_code(0);
    write(out.join("numa"), "1");
    doctor(out, "").await.expect_code(0);
}

#[tokio::test]
async fn a_card_that_fabric_manager_has_not_registered_gets_no_jobs() {
    let folder = scratch();
    let out = folder.path();
    let Some(()) = build_nvml(out) else { return };
    write(out.join("fabric"), "2");
    doctor(out, "")
        .await
        .expect_code(1)
        .expect_text("start nvidia-fabricmanager");
    write(out.join("fabric"), "3");
    doctor(out, "").await.expect_code(0);
}

#[tokio::test]
async fn a_cell_gets_one_slice_and_a_fatal_xid_holds_all_of_them_until_the_card_recovers() {
    let pipeline = r#"
        triggers: {push: false}
        targets: {nvidia: {archs: [sm_80], runs_on: mig}}
        jobs:
          one: {gpus: 1, toolkit: self, checkout: false, run: 'echo $CUDA_VISIBLE_DEVICES'}
          two: {gpus: 2, toolkit: self, checkout: false, run: 'true'}
    "#;
    let weft = Weft::with(pipeline)
        .config(|config| {
            config.lease = Duration::from_secs(8);
            config.no_runner_timeout = Duration::from_secs(1);
        })
        .start()
        .await;
    let Some(()) = build_nvml(&weft.out) else {
        return;
    };
    write(weft.out.join("slices"), "3");
    let worker = weft
        .worker_command("box", &format!("{PLAIN} --probe-every 100ms"))
        .await;
    let worker = with_nvml(worker, &weft.out).env("CUDA_VISIBLE_DEVICES", "0");
    let worker = weft.online("box", worker).await;
    let run = weft.run("main").await;
    assert!(weft.log(&run, "one/sm_80").await.starts_with("MIG-"));
    assert_eq!(cell(&run, "two/sm_80").status, CellStatus::NoRunner);

    let said = |words: &str| worker.log().matches(words).count();
    write(weft.out.join("xid"), "119");
    until("the slices to return", async || said("healthy again") == 3).await;
    assert_eq!(said("Xid 119"), 3);

    write(weft.out.join("action"), "1");
    until("the slices to wait for a reset", async || {
        let gpus = runner(&weft, "box").await.machine.gpus;
        gpus.iter().all(|gpu| {
            gpu.quarantine
                .as_ref()
                .is_some_and(|why| why.contains("`Reset`"))
        })
    })
    .await;
    assert_eq!(said("healthy again"), 3);
    write(weft.out.join("action"), "0");
    until("the reset to free them", async || {
        said("healthy again") == 6
    })
    .await;
}

#[tokio::test]
async fn a_capture_of_nvml_replays_without_it() {
    let folder = scratch();
    let out = folder.path();
    let Some(()) = build_nvml(out) else { return };
    write(out.join("action"), "2");
    doctor(out, "--capture capture.json")
        .dir(out)
        .await
        .expect_code(1);
    assert!(
        !std::fs::read_to_string(out.join("capture.json"))
            .unwrap()
            .contains("0a100000")
    );
    let replayed = cli("doctor --replay capture.json")
        .dir(out)
        .await
        .expect_code(0);
    replayed
        .expect_text("sm_80, NVIDIA A100-SXM4-40GB, 40960 MiB")
        .expect_text("`Reboot`");
}

/// The image's own libpthread and libdl are files that cannot be loaded, and the driver is where GKE mounts it.
#[tokio::test]
async fn a_pods_worker_loads_nvml_whatever_c_library_its_image_has() {
    let Some(busybox) = require("bwrap")
        .and(require("patchelf"))
        .and(require("busybox"))
    else {
        return;
    };
    let image = scratch();
    let image = image.path();
    let Some(()) = build_nvml(&image.join("usr/local/nvidia/lib64")) else {
        return;
    };
    for library in ["libpthread.so.0", "libdl.so.2"] {
        write(image.join("usr/lib").join(library), "of another C library");
    }
    std::fs::create_dir(image.join("bin")).unwrap();
    std::fs::copy(busybox, image.join("bin/sh")).unwrap();
    let bundler = Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy/bundle");
    let bundled = Command::new(bundler)
        .arg(env!("CARGO_BIN_EXE_weft"))
        .arg(image.join("weft"))
        .status();
    assert!(bundled.unwrap().success());
    let doctor = format!(
        "/ --proc /proc --dev /dev --tmpfs /tmp /weft/start doctor {PLAIN} --data-dir /tmp"
    );
    let mut pod = Command::new(require("bwrap").unwrap());
    pod.arg("--bind")
        .arg(image)
        .args(doctor.split(' '))
        .env_clear();
    let output = pod.output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("NVIDIA A100"),
        "{output:?}"
    );
}
