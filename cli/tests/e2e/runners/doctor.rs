//! `weft doctor --run` and `--capture`. No GPU is involved: a real compiler's kernel cannot run here, and a stand-in
//! compiler makes a program that only says that it did.

use std::path::Path;

use serde_json::{Value, json};

use super::health::on_machine;
use super::podman::Podman;
use super::{PLAIN, amd_machine, write};
use crate::harness::*;

/// Its program passes unless it is shown no GPU, or several.
pub(crate) const STAND_IN_NVCC: &str = r#"#!/bin/sh
cat > kernel <<'END'
#!/bin/sh
case ${CUDA_VISIBLE_DEVICES-0} in ''|*,*) exit 1;; esac
echo the kernel gave the right result
END
chmod +x kernel
"#;

fn doctor(flags: &str, folder: &Path) -> Cli {
    cli(&format!("doctor --run {flags} --data-dir")).arg(folder)
}

/// Each trial's GPU, place, result and step.
fn outline(report: &Value) -> Vec<String> {
    let line = |trial: &Value| {
        ["gpu", "place", "result", "step"]
            .map(|key| trial[key].as_str().unwrap_or("-"))
            .join(" ")
    };
    report["trials"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

/// The flags that declare a GPU and the toolkit of a real compiler.
fn declared_with(compiler: &str, gpu: &str, toolkit: &str) -> Option<String> {
    let bin = require(compiler)?.parent()?.to_owned();
    Some(format!(
        "--json --containers none --gpu {gpu} --toolkit {toolkit}:{}",
        bin.display()
    ))
}

/// No machine that runs these tests is likely to have either architecture.
#[tokio::test]
async fn a_real_compiler_builds_the_kernel_and_a_made_up_gpu_never_passes() {
    let folder = scratch();
    for (compiler, gpu, toolkit) in [
        ("nvcc", "sm_88", "cuda=13.2"),
        ("hipcc", "gfx900", "rocm=5.2"),
    ] {
        let Some(flags) = declared_with(compiler, gpu, toolkit) else {
            return;
        };
        let report: Value = doctor(&flags, folder.path()).await.expect_code(1).json();
        let expected = [
            "host failed run",
            "sandbox failed run",
            "container not_tried start",
        ];
        assert_eq!(
            outline(&report),
            expected.map(|it| format!("0 ({gpu}) {it}")),
            "{report:#}"
        );
        let first = &report["trials"][0];
        assert!(
            first["detail"].as_str().unwrap().starts_with("error ") && first["fix"].is_string()
        );
        assert_eq!(first["declared"], true);
    }
}

#[tokio::test]
async fn a_toolkit_that_does_not_know_the_gpu_fails_at_compiling() {
    let Some(flags) = declared_with("nvcc", "sm_70", "cuda=13.2") else {
        return;
    };
    let folder = scratch();
    let report: Value = doctor(&format!("{flags} --sandbox none"), folder.path())
        .await
        .expect_code(1)
        .json();
    assert_eq!(outline(&report)[0], "0 (sm_70) host failed compile");
    assert!(
        report["trials"][0]["fix"]
            .as_str()
            .unwrap()
            .contains("does not know the GPU"),
        "{report:#}"
    );
}

#[tokio::test]
async fn each_gpu_is_tried_by_itself_on_the_host_and_under_either_sandbox() {
    let folder = scratch();
    write(folder.path().join("cuda/bin/nvcc"), STAND_IN_NVCC);
    for method in ["namespaces", "landlock"] {
        let flags = format!(
            "--containers none --sandbox {method} --gpu sm_90 --gpu sm_80 --toolkit cuda=12.8:{}/cuda",
            folder.path().display()
        );
        let shown = doctor(&flags, folder.path()).await;
        if shown.stdout.contains("no sandbox works") {
            return skip(&format!("this kernel does not allow {method}"));
        }
        shown
            .expect_code(0)
            .expect_text("passed:    declared GPU 1 (sm_80), sandbox: a kernel was compiled")
            .expect_text("4 kernels ran; 0 failed, 2 not tried.");
    }
}

#[tokio::test]
async fn in_a_container_it_says_what_it_could_not_try_and_what_did_not_start() {
    let folder = scratch();
    let Some(podman) = Podman::set_up(folder.path()) else {
        return;
    };
    let in_container = async |flags: &str| {
        let command = doctor(
            &format!("--json --containers podman --sandbox none {flags}"),
            folder.path(),
        );
        let command = podman
            .for_worker(command)
            .arg("--system-root")
            .arg(folder.path());
        let report: Value = command.await.json();
        (outline(&report).remove(2), report["trials"][2].to_string())
    };
    assert_eq!(
        in_container("--image localhost/tiny").await.0,
        "- container passed -"
    );
    let (line, trial) = in_container("").await;
    assert!(
        line == "- container not_tried start" && trial.contains("--image"),
        "{trial}"
    );
    let (line, trial) = in_container("--image localhost/tiny --gpu sm_90").await;
    // Podman 4 passes over a GPU that no CDI file describes, and later releases refuse it.
    let expected = [
        ("not_tried compile", "has no nvcc"),
        ("failed start", "nvidia-ctk cdi generate"),
    ];
    assert!(
        expected
            .iter()
            .any(|(end, words)| line.ends_with(end) && trial.contains(words)),
        "{trial}"
    );
}

#[tokio::test]
async fn with_no_compiler_it_says_that_no_kernel_ran() {
    let folder = scratch();
    let shown = doctor(&format!("{PLAIN} --gpu pvc"), folder.path()).await;
    shown
        .expect_code(0)
        .expect_text("has no icpx, so no kernel was compiled or run")
        .expect_text("0 kernels ran; 0 failed, 3 not tried.");
}

#[tokio::test]
async fn declaring_only_gpus_or_only_toolkits_names_the_flag_for_the_others() {
    let folder = scratch();
    for (flags, advice) in [
        ("--gpu sm_90", "declare one with --toolkit"),
        ("--toolkit cuda=12.8", "declare them with --gpu"),
    ] {
        let doctor = cli(&format!("doctor --json {PLAIN} {flags} --data-dir")).arg(folder.path());
        doctor.await.expect_text(advice);
    }
}

#[tokio::test]
async fn a_capture_holds_no_serial_number_and_gives_the_same_gpus_elsewhere() {
    let (root, elsewhere) = (scratch(), scratch());
    amd_machine(root.path());
    let file = elsewhere.path().join("capture.json");
    let command = cli(&format!("doctor --json {PLAIN} --capture"))
        .arg(&file)
        .arg("--data-dir")
        .arg(root.path());
    let command =
        on_machine(command, root.path()).env("ROCR_VISIBLE_DEVICES", "GPU-ab54a98ceb1f0ad4");
    let live: Value = command.await.expect_code(0).json();
    assert_eq!(live["machine"]["gpus"][1]["id"], "amd2");
    let text = std::fs::read_to_string(&file).unwrap();
    for private in [
        "5d1c2a37",
        "123456789",
        "ab54a98c",
        root.path().to_str().unwrap(),
    ] {
        assert!(!text.contains(private), "{private} is in {text}");
    }
    drop(root);

    let replayed: Value = cli("doctor --json --replay")
        .arg(&file)
        .await
        .expect_code(0)
        .json();
    let expected = json!([
        "GPU nvidia0: sm_90, NVIDIA H100 80GB HBM3, 81559 MiB, driver 570.124.06, visible as GPU-00000001-0000-0000-0000-000000000000",
        "GPU amd2: gfx90a, visible as GPU-0000000000000004",
        "toolkit: CUDA 12.8.1 in /usr/local/cuda-12.8",
        "problem: ROCR_VISIBLE_DEVICES=GPU-0000000000000004 leaves out amd0, amd1",
    ]);
    assert_eq!(replayed["found"], expected);
    assert_eq!(
        serde_json::from_str::<Value>(&text).unwrap()["found"],
        expected
    );
}
