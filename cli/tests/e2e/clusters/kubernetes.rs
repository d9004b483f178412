use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};
use weft_protocol::{AttemptStatus, CellStatus, RunId, RunStatus};

use super::control_plane::{ControlPlane, JOBS, PODS};
use super::kubelet::{Kubelet, WORKER_IMAGE, container_status};
use crate::harness::*;
use crate::runners::{STAND_IN_NVCC, write};

const PIPELINE: &str = r#"
triggers: {push: false}
targets:
  nvidia: {archs: [sm_90], toolkits: [12.8]}
  amd: {archs: [gfx942], toolkits: [6.4]}
jobs:
  test:
    gpus: 1
    image: {name: bare, options: [--shm-size=8g]}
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
            json!({"amd.com/gpu.device-id": "74b9"}),
        )
        .await;
    cluster
        .add_node(
            "unknown",
            "amd.com/gpu",
            json!({"amd.com/gpu.device-id": "ffff"}),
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
    assert_says(
        &first.log(),
        &["the node unknown are in no pool: the device id ffff is not in the catalog"],
    );
    assert_eq!(
        api.lists_of("jobs").await,
        1,
        "the Jobs are listed once, and then watched"
    );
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
    one_pod_compares_the_base_with_the_change(&weft).await;
    until("the finished Jobs to go", async || {
        api.list(JOBS).await.is_empty()
    })
    .await;

    second.signal(Signal::SIGTERM);
    assert_eq!(second.wait().await, Some(0));
    the_doctor_tries_each_pool(&weft, &cluster).await;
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
        "in the cluster's queue (Unschedulable: 0/5 nodes are available",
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
    let fourth = launcher(&weft, &cluster, &token, DECLARED).await;
    until("the orphans to go", async || {
        api.list(JOBS).await.is_empty()
    })
    .await;
    fourth.kill();

    jobs_that_cannot_start_end_with_the_clusters_reason(&weft, &cluster, &token).await;
    a_role_of_an_earlier_release_still_serves(&weft, &cluster, &token).await;
}

async fn one_pod_compares_the_base_with_the_change(weft: &Weft) {
    use crate::benchmarks::{MEASURE, listed, settled};

    let bench = json!({"gpus": 1, "image": "bare", "run": MEASURE, "benchmarks": ["b.json"]});
    let text = json!({"triggers": {"push": false}, "targets": {"nvidia": {"archs": ["sm_90"]}}, "jobs": {"bench": bench}}).to_string();
    let mut found = None;
    for cost in ["100", "120"] {
        weft.commit("measured", &[(".weft.yml", &text), ("built", cost)])
            .await;
        found = Some(settled(weft, weft.run("measured").await.head.id).await);
    }
    assert_eq!(listed(&found.unwrap()), ["gemm slower +20.0%"]);
}

async fn the_doctor_tries_each_pool(weft: &Weft, cluster: &ControlPlane) {
    write(weft.home.join("bare/bin/nvcc"), STAND_IN_NVCC);
    write(
        weft.home.join("pools.yml"),
        &format!("node_timeout: 1s{DECLARED}"),
    );
    let flags =
        format!("--engine kubernetes --pools pools.yml --worker-image {WORKER_IMAGE} --image bare");
    let doctor = weft
        .cli(&format!("doctor --run {flags}"))
        .env("KUBECONFIG", cluster.launcher_access().await);
    doctor
        .await
        .expect_code(1)
        .expect_text("failed:    pool b200, pod, step `schedule`: its job did not start within the `node_timeout` of 1s")
        .expect_text("passed:    pool h100, declared GPU 0 (sm_90), pod")
        .expect_text("1 kernel ran; 1 failed");
    until("the doctor's Jobs to go", async || {
        cluster.api.list(JOBS).await.is_empty()
    })
    .await;
}

/// Starts a run of one cell, whose image no node can pull.
async fn start_one_cell(weft: &Weft, branch: &str) -> RunId {
    weft.commit(
        branch,
        &[(".weft.yml", &NOWHERE_TO_RUN.replace(", sm_100", ""))],
    )
    .await;
    weft.start_run(branch).await
}

async fn jobs_that_cannot_start_end_with_the_clusters_reason(
    weft: &Weft,
    cluster: &ControlPlane,
    token: &str,
) {
    let (api, quotas) = (&cluster.api, "api/v1/namespaces/weft-jobs/resourcequotas");
    let quota = json!({"metadata": {"name": "all"}, "spec": {"hard": {"requests.cpu": "64", "requests.memory": "1Ti"}}});
    api.ask(Method::POST, quotas, quota).await.unwrap();
    until("the quota to count", async || {
        api.list(quotas).await[0]["status"]["used"].is_object()
    })
    .await;
    let impatient = launcher(
        weft,
        cluster,
        token,
        &format!("start_timeout: 1s{DECLARED}"),
    )
    .await;
    let run = start_one_cell(weft, "refused").await;
    let why = until("the first attempt to end", async || {
        let run = weft.client.run(run).await.unwrap();
        let first = run.cells.first()?.attempts.first().cloned();
        first
            .filter(|attempt| attempt.status == AttemptStatus::Errored)?
            .why
    })
    .await;
    assert_says(
        &why,
        &[
            "`start_timeout` of 1s",
            "must specify requests.cpu for: job",
        ],
    );
    weft.client.cancel(run).await.unwrap();
    until("the refused Jobs to go", async || {
        api.list(JOBS).await.is_empty()
    })
    .await;
    impatient.kill();

    // The manual's template suits the quota, and all of it reaches the Job and the pod.
    let manual = include_str!("../../../../docs/clusters.md");
    let example = manual
        .split("```yaml\n")
        .find(|block| block.starts_with("namespace:"))
        .unwrap();
    let class = json!({"metadata": {"name": "nvidia"}, "handler": "nvidia"});
    api.ask(Method::POST, "apis/node.k8s.io/v1/runtimeclasses", class)
        .await
        .unwrap();
    let by_the_manual = launcher(weft, cluster, token, example.split("```").next().unwrap()).await;
    let run = start_one_cell(weft, "admitted").await;
    until_it_says(weft, run, "test/sm_90", "cannot pull missing").await;
    let job = api.list(JOBS).await.remove(0);
    assert_eq!(job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"], "ci");
    let pods = api.list(PODS).await;
    let pod = pods
        .iter()
        .find(|pod| pod["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"])
        .unwrap();
    assert_eq!(pod["spec"]["runtimeClassName"], "nvidia");
    assert_eq!(pod["spec"]["volumes"][1]["emptyDir"]["medium"], "Memory");

    let killed = container_status(
        pod,
        json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}}),
    );
    let status = json!({"status": {"phase": "Failed", "containerStatuses": [killed]}});
    let path = format!(
        "{PODS}/{}/status",
        pod["metadata"]["name"].as_str().unwrap()
    );
    api.send(
        Method::PATCH,
        &path,
        "application/merge-patch+json",
        &status,
    )
    .await
    .unwrap();
    let run = weft.finished(run).await;
    let cell = cell(&run, "test/sm_90");
    assert_eq!((cell.status, cell.attempts.len()), (CellStatus::Failed, 1));
    assert_says(&cell.cell.why, &["ran out of memory"]);
    by_the_manual.kill();
    api.ask(Method::DELETE, &format!("{quotas}/all"), Value::Null)
        .await
        .unwrap();
}

async fn a_role_of_an_earlier_release_still_serves(
    weft: &Weft,
    cluster: &ControlPlane,
    token: &str,
) {
    let rules = json!({"rules": [
        {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["create", "list", "delete"]},
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]},
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]},
    ]});
    let role = "apis/rbac.authorization.k8s.io/v1/namespaces/weft-jobs/roles/launcher";
    cluster
        .api
        .send(Method::PATCH, role, "application/merge-patch+json", &rules)
        .await
        .unwrap();
    let launcher = launcher(weft, cluster, token, DECLARED).await;
    let run = start_one_cell(weft, "earlier").await;
    until_it_says(weft, run, "test/sm_90", "cannot pull missing").await;
    assert_says(&launcher.log(), &["add `watch` to the launcher's role"]);
}
