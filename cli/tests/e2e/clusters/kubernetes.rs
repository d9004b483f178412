use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};
use weft_protocol::{AttemptStatus, CellStatus, RunId, RunStatus};

use super::control_plane::{ControlPlane, JOBS, PODS};
use super::kubelet::{Kubelet, WORKER_IMAGE};
use crate::harness::*;

const PIPELINE: &str = r#"
triggers: {push: false}
targets:
  nvidia: {archs: [sm_90], toolkits: [12.8]}
  amd: {archs: [gfx942], toolkits: [6.4]}
jobs:
  test:
    gpus: 1
    image: bare
    run: |
      test -z "$WEFT_TOKEN"; cat kernel.cu; echo "on $NODE"
      echo "$WEFT_ARCH" >> $OUT/starts
      until [ -e $OUT/go ]; do sleep 0.1; done
"#;
const NOWHERE_TO_RUN: &str = "
triggers: {push: false}
targets: {nvidia: {archs: [sm_90, sm_100]}}
jobs: {test: {gpus: 1, image: missing, run: 'true'}}
";
const DECLARED: &str = "
namespace: weft-jobs
pools:
  h100: {arch: sm_90, cap: 1}
  b200: {arch: sm_100, cap: 1}
";

async fn launcher(weft: &Weft, cluster: &ControlPlane, token: &str, pools: &str) -> Process {
    std::fs::write(weft.home.join("pools.yml"), pools).unwrap();
    let command = weft.cli(&format!(
        "worker --engine kubernetes --pools pools.yml --worker-image {WORKER_IMAGE}"
    ));
    command
        .token(token)
        .env("KUBECONFIG", cluster.launcher_access().await)
        .spawn()
}

async fn until_it_says(weft: &Weft, run: RunId, id: &str, words: &str) {
    until(words, async || {
        let run = weft.client.run(run).await.unwrap();
        run.cells
            .iter()
            .any(|cell| cell.cell.id.as_str() == id && cell.cell.why.contains(words))
    })
    .await;
}

/// One story, since a control plane takes a while to start.
#[tokio::test]
async fn cells_go_to_the_right_nodes_and_outlast_a_deleted_pod_and_a_killed_launcher() {
    tokio::task::LocalSet::new().run_until(story()).await;
}

async fn story() {
    let deploy = Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy");
    let weft = Weft::with(PIPELINE)
        .file("kernel.cu", "the source\n")
        .start()
        .await;
    let Some(cluster) = ControlPlane::start().await else {
        return;
    };
    let Some(kubelet) = Kubelet::new(
        cluster.api.clone(),
        &weft.home,
        &weft.out,
        &deploy.join("bundle"),
    ) else {
        return;
    };
    let api = &cluster.api;
    for manifests in ["kubernetes/server.yaml", "kubernetes/launcher.yaml"] {
        cluster.apply(&deploy.join(manifests)).await;
    }
    until(
        "the restricted namespace to admit the servers and the launcher",
        async || api.list("api/v1/namespaces/weft/pods").await.len() == 3,
    )
    .await;
    let compute = |major, minor| json!({"nvidia.com/gpu.compute.major": major, "nvidia.com/gpu.compute.minor": minor});
    cluster
        .add_node("sm-75", "nvidia.com/gpu", compute("7", "5"))
        .await;
    cluster
        .add_node("sm-90", "nvidia.com/gpu", compute("9", "0"))
        .await;
    cluster
        .add_node(
            "gfx90a",
            "amd.com/gpu",
            json!({"amd.com/gpu.device-id": "740c"}),
        )
        .await;
    cluster
        .add_node(
            "gfx942",
            "amd.com/gpu",
            json!({"amd.com/gpu.device-id": "74a1"}),
        )
        .await;
    tokio::task::spawn_local(kubelet.serve());
    let token = weft.token(weft_protocol::Role::Worker).await;
    let first = launcher(&weft, &cluster, &token, "namespace: weft-jobs").await;

    let run = weft.start_run("main").await;
    let started = async |launcher: &Process, count| {
        until("the jobs", async || {
            launcher.expect_running();
            weft.marks("starts").len() == count
        })
        .await;
    };
    started(&first, 2).await;
    first.kill();
    let second = launcher(&weft, &cluster, &token, "namespace: weft-jobs").await;
    let pods = api.list(PODS).await;
    let doomed = pods
        .iter()
        .find(|pod| pod["spec"]["nodeName"] == "gfx942")
        .unwrap()["metadata"]["name"]
        .as_str()
        .unwrap();
    api.ask(Method::DELETE, &format!("{PODS}/{doomed}"), Value::Null)
        .await
        .unwrap();
    started(&second, 3).await;
    weft.release("go");

    let run = weft.finished(run).await;
    assert_eq!(run.head.status, RunStatus::Passed, "{}", run.head.summary);
    let (nvidia, amd) = ("test/sm_90/cuda-12.8", "test/gfx942/rocm-6.4");
    assert_eq!(weft.log(&run, nvidia).await, "the source\non sm-90\n");
    assert_eq!(weft.log(&run, amd).await, "the source\non gfx942\n");
    let attempts =
        |id| Vec::from_iter(cell(&run, id).attempts.iter().map(|attempt| attempt.status));
    assert_eq!(attempts(nvidia), [AttemptStatus::Passed]);
    assert_eq!(
        attempts(amd),
        [AttemptStatus::Errored, AttemptStatus::Passed]
    );
    assert_eq!(
        cell(&run, amd).attempts[0].why.as_deref(),
        Some("its pod was deleted")
    );
    assert!(
        cell(&run, nvidia).attempts[0].declared,
        "a made-up GPU must not pass for a real one"
    );
    until("the finished Jobs to go", async || {
        api.list(JOBS).await.is_empty()
    })
    .await;

    second.signal(Signal::SIGTERM);
    assert_eq!(second.wait().await, Some(0));
    let third = launcher(&weft, &cluster, &token, DECLARED).await;
    weft.commit("nowhere", &[(".weft.yml", NOWHERE_TO_RUN)])
        .await;
    let run = weft.start_run("nowhere").await;
    until_it_says(
        &weft,
        run,
        "test/sm_90",
        "cannot pull missing (ErrImagePull: manifest unknown)",
    )
    .await;
    until_it_says(
        &weft,
        run,
        "test/sm_100",
        "in the cluster's queue (Unschedulable: 0/4 nodes are available",
    )
    .await;
    weft.client.cancel(run).await.unwrap();
    until("the cancelled Jobs to go", async || {
        api.list(JOBS).await.is_empty()
    })
    .await;

    // What ends while no launcher runs is an orphan to the next one.
    weft.client
        .retry(run, &weft_protocol::Retry::default())
        .await
        .unwrap();
    weft.until_cell(run, "test/sm_100", CellStatus::Running)
        .await;
    until("the Jobs", async || api.list(JOBS).await.len() == 2).await;
    third.kill();
    weft.client.cancel(run).await.unwrap();
    let _fourth = launcher(&weft, &cluster, &token, DECLARED).await;
    until("the orphans to go", async || {
        api.list(JOBS).await.is_empty()
    })
    .await;
}
