//! etcd, the API server, the scheduler and the controllers, on loopback.

use std::path::{Path, PathBuf};
use std::process::Command;

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::free_ports;
use crate::harness::{Process, require, scratch, until};

const ADMIN: &str = "admin-of-the-test-cluster";
pub(super) const PODS: &str = "api/v1/namespaces/weft-jobs/pods";
pub(super) const JOBS: &str = "apis/batch/v1/namespaces/weft-jobs/jobs";

pub(super) struct ControlPlane {
    pub api: Api,
    _processes: Vec<Process>,
    folder: TempDir,
}

#[derive(Clone)]
pub(super) struct Api {
    url: String,
    http: reqwest::Client,
}

impl Api {
    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        kind: &str,
        body: &Value,
    ) -> Result<Value, String> {
        let request = self
            .http
            .request(method, format!("{}/{path}", self.url))
            .bearer_auth(ADMIN);
        let request = if body.is_null() {
            request
        } else {
            request.header("content-type", kind).body(body.to_string())
        };
        let reply = request.send().await.map_err(|error| error.to_string())?;
        let (ok, text) = (
            reply.status().is_success(),
            reply.text().await.map_err(|error| error.to_string())?,
        );
        if ok {
            Ok(serde_json::from_str(&text).unwrap_or_default())
        } else {
            Err(text)
        }
    }

    pub(super) async fn ask(
        &self,
        method: Method,
        path: &str,
        body: Value,
    ) -> Result<Value, String> {
        self.send(method, path, "application/json", &body).await
    }

    /// How many requests to list a resource, such as `jobs`, the API server has answered within one namespace.
    pub(super) async fn lists_of(&self, resource: &str) -> u64 {
        let asking = self
            .http
            .get(format!("{}/metrics", self.url))
            .bearer_auth(ADMIN);
        let metrics = asking.send().await.unwrap().text().await.unwrap();
        let signs = [
            "apiserver_request_total{",
            "verb=\"LIST\"",
            "scope=\"namespace\"",
            &format!("resource=\"{resource}\""),
        ];
        let counts = metrics
            .lines()
            .filter(|line| signs.iter().all(|sign| line.contains(sign)));
        counts
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum()
    }

    pub(super) async fn list(&self, path: &str) -> Vec<Value> {
        self.ask(Method::GET, path, Value::Null).await.unwrap()["items"]
            .as_array()
            .unwrap()
            .clone()
    }
}

impl ControlPlane {
    pub(super) async fn start() -> Option<Self> {
        let (folder, [client, peer, secure]) = (scratch(), free_ports());
        let run = |program: &str, flags: String| {
            let mut command = Command::new(require(program)?);
            command.args(flags.split_whitespace()).current_dir(&folder);
            Some(Process::spawn(program, command, b""))
        };
        assert_eq!(
            run("openssl", "genrsa -out accounts.key 2048".into())?
                .wait()
                .await,
            Some(0)
        );
        std::fs::write(
            folder.path().join("tokens.csv"),
            format!("{ADMIN},admin,1,system:masters\n"),
        )
        .unwrap();
        let (client, peer, url) = (
            format!("http://127.0.0.1:{client}"),
            format!("http://127.0.0.1:{peer}"),
            format!("https://127.0.0.1:{secure}"),
        );
        let etcd = format!(
            "--unsafe-no-fsync --log-level=error --listen-client-urls={client} --advertise-client-urls={client}
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        let server = format!(
            "--etcd-servers={client} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={secure}
             --cert-dir=. --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24
             --token-auth-file=tokens.csv --authorization-mode=RBAC --disable-admission-plugins=TaintNodesByCondition
             --service-account-issuer={url} --service-account-key-file=accounts.key
             --service-account-signing-key-file=accounts.key"
        );
        let mut processes = vec![run("etcd", etcd)?, run("kube-apiserver", server)?];
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_danger_accept_invalid_certs(true)
            .build()
            .unwrap();
        let api = Api { url, http };
        until("the API server", async || {
            processes.iter().for_each(Process::expect_running);
            api.ask(Method::GET, "readyz", Value::Null).await.is_ok()
        })
        .await;

        let access = kubeconfig(folder.path(), &api.url, ADMIN, "admin");
        let flags = format!(
            "--kubeconfig={} --secure-port=0 --leader-elect=false",
            access.display()
        );
        let controllers =
            "--controllers=job,garbagecollector,serviceaccount,deployment,replicaset,resourcequota";
        processes.push(run(
            "kube-controller-manager",
            format!("{flags} {controllers}"),
        )?);
        processes.push(run("kube-scheduler", flags)?);
        Some(Self {
            api,
            _processes: processes,
            folder,
        })
    }

    /// As `kubectl apply --server-side` does, refusing any field that the API does not know.
    pub(super) async fn apply(&self, manifests: &Path) {
        for document in
            serde_yaml::Deserializer::from_str(&std::fs::read_to_string(manifests).unwrap())
        {
            let object = Value::deserialize(document).unwrap();
            let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
            let (version, kind, name) = (
                text("/apiVersion").unwrap(),
                text("/kind").unwrap(),
                text("/metadata/name").unwrap(),
            );
            let namespace = text("/metadata/namespace")
                .map(|namespace| format!("namespaces/{namespace}/"))
                .unwrap_or_default();
            let root = if version == "v1" { "api" } else { "apis" };
            let path = format!(
                "{root}/{version}/{namespace}{}s/{name}?fieldManager=test&fieldValidation=Strict",
                kind.to_lowercase()
            );
            self.api
                .send(
                    Method::PATCH,
                    &path,
                    "application/apply-patch+yaml",
                    &object,
                )
                .await
                .unwrap();
        }
    }

    /// A kubeconfig with the rights of the launcher's service account, and no more.
    pub(super) async fn launcher_access(&self) -> PathBuf {
        let path = "api/v1/namespaces/weft/serviceaccounts/launcher/token";
        let granted = self
            .api
            .ask(Method::POST, path, json!({"spec": {}}))
            .await
            .unwrap();
        kubeconfig(
            self.folder.path(),
            &self.api.url,
            granted["status"]["token"].as_str().unwrap(),
            "launcher",
        )
    }

    /// A node with one GPU, tainted as GPU nodes often are.
    pub(super) async fn add_node(&self, name: &str, resource: &str, mut labels: Value) {
        labels["kubernetes.io/arch"] = if cfg!(target_arch = "aarch64") {
            "arm64"
        } else {
            "amd64"
        }
        .into();
        let room = json!({"cpu": "8", "memory": "32Gi", "pods": "110", resource: "1"});
        let node = json!({
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": [{"key": resource, "effect": "NoSchedule"}]},
            "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
        });
        self.api
            .ask(Method::POST, "api/v1/nodes", node)
            .await
            .unwrap();
    }
}

fn kubeconfig(folder: &Path, url: &str, token: &str, name: &str) -> PathBuf {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": url, "certificate-authority": folder.join("apiserver.crt")}}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    });
    let path = folder.join(name);
    std::fs::write(&path, config.to_string()).unwrap();
    path
}
