//! The search paths, GPUs and resources that a job is given, and the cells that `weft exec` runs only when told.

use serde_json::Value;

use super::PLAIN;
use super::exec::Here;
use super::podman::Podman;
use crate::harness::*;

#[tokio::test]
async fn a_search_path_extends_the_workers_or_the_images() {
    let here = Here::new(
        r#"
        targets: {nvidia: {archs: [sm_90], toolkits: [12.8]}}
        env: {PATH: "/first:$PATH", PYTHONPATH: "${PYTHONPATH}:lib"}
        jobs:
          plain: {run: 'echo "$PATH $PYTHONPATH"'}
          boxed: {per: run, image: localhost/tiny, cpus: 1, memory: 64MiB, run: 'echo "$PATH $PYTHONPATH $WEFT_CPUS"'}
        "#,
        &[],
    );
    let ran = here.exec("plain --toolkit cuda=12.8:/opt/cuda").await;
    let own = std::env::var("PATH").unwrap();
    assert_eq!(
        ran.expect_code(0).stdout,
        format!("/first:/opt/cuda/bin:{own} lib\n")
    );

    let Some(podman) = Podman::set_up(here.out.path()) else {
        return;
    };
    let root = here.out.path().join("root.tar");
    podman.run(&[
        "import",
        "--change=ENV PATH=/own:/bin",
        root.to_str().unwrap(),
        "localhost/tiny",
    ]);
    let ran = here.exec_with(&podman, "boxed").await;
    assert_eq!(ran.expect_code(0).stdout, "/first:/own:/bin lib 1\n");
}

#[tokio::test]
async fn a_cell_for_any_gpu_is_told_which_it_got() {
    let here = Here::new(
        r#"
        targets: {nvidia: {archs: [sm_75]}}
        jobs:
          any: {per: vendor, gpus: 1, gpu_memory: 40GiB, run: 'echo $WEFT_ARCH $CUDAARCHS $CUDA_VISIBLE_DEVICES'}
        "#,
        &[],
    );
    let ran = here
        .exec("any --gpu gfx942 --gpu sm_75:16GiB --gpu sm_90:80GiB")
        .await;
    assert_eq!(ran.expect_code(0).stdout, "sm_90 90-real 1\n");
    here.exec("any --gpu sm_75:16GiB")
        .await
        .expect_code(3)
        .expect_text("needs 1 healthy nvidia GPU with 40960 MiB");
}

#[tokio::test]
async fn a_machine_offers_the_cpus_and_memory_that_it_has_or_is_told() {
    let folder = scratch();
    let offer = async |flags: &str| {
        let doctor = cli(&format!("doctor --json {PLAIN} {flags} --data-dir")).arg(folder.path());
        let machine = &doctor.await.json::<Value>()["machine"];
        ["cpus", "memory_mib"].map(|key| machine[key].as_u64().unwrap())
    };
    assert!(offer("").await.iter().all(|amount| *amount > 0));
    assert_eq!(offer("--cpus 96 --memory 1TiB").await, [96, 1 << 20]);
}

#[tokio::test]
async fn exec_runs_a_job_with_always_after_a_failure_and_a_deploy_only_when_told() {
    let here = Here::new(
        r#"
        triggers: {tag: {names: [v*]}}
        jobs:
          broken: {per: run, run: 'false'}
          sums-up: {per: run, needs: broken, always: true, env: {A: "<${{ needs.broken.a }}>"}, run: echo "$A"}
          by-hand: {per: run, deploy: true, when: {events: [manual]}, run: echo by hand}
          publish: {per: run, deploy: true, when: {events: [push], branches: [main]}, run: echo $WEFT_EVENT}
          release: {per: run, deploy: true, when: {events: [tag]}, run: echo $WEFT_TAG}
        "#,
        &[],
    );
    assert_eq!(here.exec("sums-up").await.expect_code(1).stdout, "<>\n");
    for cell in ["by-hand", "publish", "release"] {
        here.exec(cell)
            .await
            .expect_code(2)
            .expect_text("give --deploy");
    }
    for refused in [
        "publish --deploy manual",
        "publish --deploy psuh",
        "release --deploy tag",
    ] {
        assert_eq!(here.exec(refused).await.expect_code(2).stdout, "");
    }
    for (arguments, printed) in [
        ("by-hand --deploy manual", "by hand\n"),
        ("publish --deploy push", "push\n"),
        ("release --deploy tag --tag v1", "v1\n"),
    ] {
        assert_eq!(here.exec(arguments).await.expect_code(0).stdout, printed);
    }
}
