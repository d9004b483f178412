//! Does a kubelet's work for made-up nodes: runs each bound pod's containers, in root folders that stand for images.
//! A node is named after its GPU, which is declared to the pod as a device plugin would provide a real one.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use base64::Engine;
use reqwest::Method;
use serde_json::{Value, json};

use super::control_plane::{Api, PODS};
use crate::harness::{Process, require, until};

pub(super) const WORKER_IMAGE: &str = "weft";
/// It holds busybox and nothing else: no C library, no git, no bash.
pub(super) const BARE_IMAGE: &str = "bare";

const LAST_WORDS: &str = "termination-log";

pub(super) fn container_status(pod: &Value, state: Value) -> Value {
    let job = &pod["spec"]["containers"][0];
    json!({"name": job["name"], "image": job["image"], "imageID": "", "ready": false, "restartCount": 0, "state": state})
}

#[derive(Clone)]
pub(super) struct Kubelet {
    api: Api,
    folder: PathBuf,
    /// Is mounted in every container, at the same path.
    shared: PathBuf,
}

impl Kubelet {
    pub(super) fn new(api: Api, folder: &Path, shared: &Path, bundler: &Path) -> Option<Self> {
        let busybox = require("bwrap")
            .and(require("patchelf"))
            .and(require("busybox"))?;
        for image in [WORKER_IMAGE, BARE_IMAGE] {
            let bin = folder.join(image).join("bin");
            fs::create_dir_all(&bin).unwrap();
            for tool in ["sh", "cp", "cat", "chmod", "sleep"] {
                fs::copy(&busybox, bin.join(tool)).unwrap();
            }
        }
        let mut bundle = Command::new(bundler);
        bundle
            .arg(env!("CARGO_BIN_EXE_weft"))
            .arg(folder.join(WORKER_IMAGE).join("usr/share/weft"));
        assert!(bundle.status().unwrap().success());
        Some(Self {
            api,
            folder: folder.to_owned(),
            shared: shared.to_owned(),
        })
    }

    /// Needs a `LocalSet`.
    pub(super) async fn serve(self) {
        let mut pods = HashMap::new();
        loop {
            for pod in self
                .api
                .list(PODS)
                .await
                .into_iter()
                .filter(|pod| pod["spec"]["nodeName"].is_string())
            {
                let name = pod["metadata"]["name"].as_str().unwrap().to_owned();
                let deleted = !pod["metadata"]["deletionTimestamp"].is_null();
                let running = pods.entry(name.clone()).or_insert_with(|| {
                    tokio::task::spawn_local(self.clone().run(name.clone(), pod))
                });
                if deleted {
                    running.abort();
                    self.report(&name, json!({"phase": "Failed"})).await;
                    self.api
                        .ask(
                            Method::DELETE,
                            &format!("{PODS}/{name}?gracePeriodSeconds=0"),
                            Value::Null,
                        )
                        .await
                        .ok();
                }
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    async fn report(&self, pod: &str, status: Value) {
        // The pod may be gone, or have ended already.
        let (path, status) = (format!("{PODS}/{pod}/status"), json!({"status": status}));
        self.api
            .send(
                Method::PATCH,
                &path,
                "application/merge-patch+json",
                &status,
            )
            .await
            .ok();
    }

    async fn run(self, name: String, pod: Value) {
        let (init, job) = (
            &pod["spec"]["initContainers"][0],
            &pod["spec"]["containers"][0],
        );
        if !self.folder.join(job["image"].as_str().unwrap()).exists() {
            let waiting =
                json!({"waiting": {"reason": "ErrImagePull", "message": "manifest unknown"}});
            let status = json!({"containerStatuses": [container_status(&pod, waiting)]});
            return self.report(&name, status).await;
        }
        let volume = tempfile::tempdir_in(&self.folder).unwrap();
        fs::write(volume.path().join(LAST_WORDS), "").unwrap();
        assert_eq!(
            self.start(&pod, init, volume.path()).await.wait().await,
            Some(0)
        );
        let job = self.start(&pod, job, volume.path()).await;
        self.report(&name, json!({"phase": "Running"})).await;
        while job.is_running() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        println!("{name}: {}", job.log());
        let code = job.wait().await.unwrap_or(137);
        let message = fs::read_to_string(volume.path().join(LAST_WORDS)).unwrap();
        let state = json!({"terminated": {"exitCode": code, "message": message}});
        let phase = if code == 0 { "Succeeded" } else { "Failed" };
        self.report(
            &name,
            json!({"phase": phase, "containerStatuses": [container_status(&pod, state)]}),
        )
        .await;
    }

    async fn start(&self, pod: &Value, container: &Value, volume: &Path) -> Process {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut command = Command::new(require("bwrap").unwrap());
        command
            .arg("--bind")
            .arg(self.folder.join(text(&container["image"])))
            .arg("/");
        command.args([
            "--unshare-pid",
            "--die-with-parent",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--tmpfs",
            "/tmp",
        ]);
        command
            .arg("--bind")
            .arg(volume)
            .arg(text(&container["volumeMounts"][0]["mountPath"]));
        command
            .arg("--bind")
            .arg(volume.join(LAST_WORDS))
            .arg("/dev/termination-log");
        command.arg("--bind").args([&self.shared, &self.shared]);
        let node = text(&pod["spec"]["nodeName"]);
        command.env_clear().env("PATH", "/bin").env("NODE", &node);
        let limits = container["resources"]["limits"].as_object();
        if limits.is_some_and(|limits| limits.keys().any(|name| name.ends_with("/gpu"))) {
            command.env("WEFT_GPU", node.replace('-', "_"));
        }
        for variable in container["env"].as_array().into_iter().flatten() {
            let value = match variable["valueFrom"]["secretKeyRef"].as_object() {
                Some(secret) => {
                    self.secret(&text(&secret["name"]), &text(&secret["key"]))
                        .await
                }
                None => text(&variable["value"]),
            };
            command.env(text(&variable["name"]), value);
        }
        command.args(container["command"].as_array().unwrap().iter().map(text));
        Process::spawn("a container", command, b"")
    }

    async fn secret(&self, name: &str, key: &str) -> String {
        let path = format!("api/v1/namespaces/weft-jobs/secrets/{name}");
        let secret = until("a Secret", async || {
            self.api.ask(Method::GET, &path, Value::Null).await.ok()
        })
        .await;
        String::from_utf8(
            base64::prelude::BASE64_STANDARD
                .decode(secret["data"][key].as_str().unwrap())
                .unwrap(),
        )
        .unwrap()
    }
}
