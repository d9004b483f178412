//! Which GPUs and libraries a job is shown, on sample trees in the drivers' formats.

use std::path::Path;

use super::confinement::{approved_fork, fork_token, is_allowed};
use super::exec::Here;
use super::health::on_machine;
use super::{expect_passed, write};
use crate::harness::*;

/// Three MI210s below `root`, whose device files are plain ones that anybody may open.
pub(crate) fn amd_machine(root: &Path) {
    let device_file = |name: &str| {
        write(root.join("dev").join(name), "");
        let for_all = std::os::unix::fs::PermissionsExt::from_mode(0o666);
        std::fs::set_permissions(root.join("dev").join(name), for_all).unwrap();
    };
    device_file("kfd");
    for number in 0..3 {
        let (minor, location) = (128 + number, 256 * (number + 1));
        let properties = format!(
            "simd_count 416\ngfx_target_version 90010\nlocation_id {location}\ndomain 0\ndrm_render_minor {minor}\n\
             unique_id 1234567890123456789{number}\n"
        );
        write(
            root.join(format!(
                "sys/class/kfd/kfd/topology/nodes/{number}/properties"
            )),
            &properties,
        );
        device_file(&format!("dri/renderD{minor}"));
    }
}

/// Gives the log of a fork's job on the last of three AMD GPUs.
async fn amd_job_of_a_fork(method: &str) -> Option<String> {
    let pipeline = r#"
        triggers: {push: false}
        targets: {amd: {archs: gfx90a}}
        jobs:
          test:
            gpus: 1
            toolkit: self
            run: |
              echo "$ROCR_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES"
              for minor in 128 129 130; do (: < $OUT/dev/dri/renderD$minor) 2> /dev/null && echo $minor; done
    "#;
    let weft = Weft::with(pipeline).start().await;
    is_allowed(&weft, method).await.then_some(())?;
    amd_machine(&weft.out);
    let flags = format!(
        "--containers none --sandbox {method} --system-root {}",
        weft.out.display()
    );
    let worker = weft
        .worker_command("box", &flags)
        .await
        .token(fork_token(&weft).await);
    weft.online("box", worker.env("ROCR_VISIBLE_DEVICES", "2"))
        .await;
    let fork = approved_fork(&weft, &[("a.c", "")]).await;
    expect_passed(&weft, &fork).await;
    Some(weft.log(&fork, "test/gfx90a").await)
}

#[tokio::test]
async fn under_landlock_rocm_can_open_every_gpu_and_is_told_which_is_the_jobs() {
    let Some(log) = amd_job_of_a_fork("landlock").await else {
        return;
    };
    assert_eq!(log, "GPU-ab54a98ceb1f0ad4 0\n128\n129\n130\n");
}

#[tokio::test]
async fn in_namespaces_rocm_sees_only_the_jobs_gpu_as_its_first() {
    let Some(log) = amd_job_of_a_fork("namespaces").await else {
        return;
    };
    assert_eq!(log, "0 0\n130\n");
}

#[tokio::test]
async fn a_sycl_job_has_the_libraries_that_are_installed_beside_its_compiler() {
    let pipeline = "targets: {intel: {archs: pvc}}\njobs: {build: {run: 'echo $LD_LIBRARY_PATH'}}";
    let here = Here::new(pipeline, &[]);
    let oneapi = here
        .out
        .path()
        .canonicalize()
        .unwrap()
        .join("opt/intel/oneapi");
    let libraries = [
        "compiler/2025.1/lib",
        "umf/0.10/lib",
        "umf/0.9/lib",
        "tcm/1.3/lib",
    ]
    .map(|it| oneapi.join(it));
    libraries
        .iter()
        .for_each(|folder| write(folder.join("library.so"), ""));
    write(oneapi.join("compiler/2025.1/bin/icpx"), "");
    let exec = here
        .exec("build/pvc")
        .arg("--system-root")
        .arg(here.out.path());
    let printed = exec.without("LD_LIBRARY_PATH").await.expect_code(0).stdout;
    assert_eq!(
        Vec::from_iter(std::env::split_paths(printed.trim())),
        libraries
    );
}

#[tokio::test]
async fn an_nvidia_card_goes_by_its_number_only_when_that_is_asked_for() {
    let pipeline = "targets: {nvidia: {archs: sm_90}}\njobs: {test: {gpus: 1, run: 'echo $CUDA_VISIBLE_DEVICES'}}";
    let here = Here::new(pipeline, &[]);
    let shown = async |flags| {
        on_machine(here.exec(flags), here.out.path())
            .await
            .expect_code(0)
            .stdout
    };
    assert!(shown("test/sm_90").await.starts_with("GPU-"));
    assert_eq!(shown("test/sm_90 --gpus-by-number").await, "0\n");
}

#[tokio::test]
async fn a_runner_for_gpu_cells_takes_another_only_if_that_names_its_product() {
    let pipeline = "
        triggers: {push: false}
        jobs:
          lint: {per: run, checkout: false, run: 'true'}
          near: {per: run, checkout: false, runs_on: h100, run: 'true'}
    ";
    let weft = Weft::with(pipeline)
        .config(|config| config.no_runner_timeout = std::time::Duration::from_secs(1))
        .start()
        .await;
    let flags = format!("{} --gpu sm_90 --tag h100,gpu-cells-only", super::PLAIN);
    weft.worker("box", &flags).await;
    let run = weft.run("main").await;
    assert_eq!(cell(&run, "near").status, weft_protocol::CellStatus::Passed);
    assert_says(&cell(&run, "lint").cell.why, &["`cpu_cells: true`"]);
}
