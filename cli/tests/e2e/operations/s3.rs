//! A real S3 store on loopback, and how a server tries its blob store as it starts.

use std::net::TcpListener;
use std::process::Command;

use axum::http::{Method, StatusCode};
use tempfile::TempDir;

use crate::harness::{Cli, Process, cli, require, scratch, until};

pub(super) struct S3 {
    pub endpoint: String,
    _process: Process,
    _folder: TempDir,
}

impl S3 {
    pub(super) const BUCKET: &str = "weft";
    pub(super) const KEYS: [(&str, &str); 2] = [
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test-key"),
    ];

    pub(super) async fn start() -> Option<Self> {
        let (mut command, folder) = (Command::new(require("weed")?), scratch());
        command.args([
            "server",
            "-s3",
            "-ip=127.0.0.1",
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
        ]);
        command.args([
            "-master.volumeSizeLimitMB=64",
            "-volume.max=32",
            "-volume.minFreeSpace=0",
        ]);
        command.args([
            "-master.raftHashicorp",
            "-master.electionTimeout=500ms",
            "-dir=.",
        ]);
        command
            .args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"])
            .current_dir(&folder);
        command.env_clear().envs(Self::KEYS);
        let flags = ["s3", "filer", "master", "volume"]
            .map(|part| [format!("-{part}.port"), format!("-{part}.port.grpc")]);
        let ports: Vec<_> = flags
            .as_flattened()
            .iter()
            .map(|_| TcpListener::bind("127.0.0.1:0").unwrap())
            .collect();
        let [endpoint, filer] =
            [0, 2].map(|index| format!("http://{}", ports[index].local_addr().unwrap()));
        for (flag, port) in flags.as_flattened().iter().zip(ports) {
            command.arg(format!("{flag}={}", port.local_addr().unwrap().port()));
        }
        let process = Process::spawn("weed", command, b"");
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        until("the S3 store", async || {
            process.expect_running();
            http.get(&endpoint).send().await.is_ok()
        })
        .await;
        // A bucket is a folder of the filer, which asks for no signature.
        http.post(format!("{filer}/buckets/{}/", Self::BUCKET))
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
        Some(Self {
            endpoint,
            _process: process,
            _folder: folder,
        })
    }
}

/// A server whose store is at `endpoint`. It has credentials, so it asks no metadata service for any.
fn server(endpoint: &str, folder: &TempDir) -> Cli {
    let server =
        cli("server --listen 127.0.0.1:0 --blob-url s3://weft/ci --data-dir").arg(folder.path());
    let settings = [("AWS_ENDPOINT_URL", endpoint), ("AWS_ALLOW_HTTP", "true")];
    (settings.into_iter().chain(S3::KEYS))
        .fold(server, |server, (name, value)| server.env(name, value))
}

#[tokio::test]
async fn a_server_does_not_start_on_a_wrong_setting_of_its_store_and_names_it() {
    let Some(s3) = S3::start().await else { return };
    let folder = scratch();
    for (name, value, advice) in [
        (
            "AWS_ACCESS_KEY_ID",
            "other",
            "does not know the key in AWS_ACCESS_KEY_ID",
        ),
        (
            "AWS_SECRET_ACCESS_KEY",
            "other",
            "AWS_SECRET_ACCESS_KEY does not belong",
        ),
        ("AWS_ALLOW_HTTP", "false", "set AWS_ALLOW_HTTP=true"),
    ] {
        let refused = server(&s3.endpoint, &folder).env(name, value).await;
        refused.expect_code(3).expect_text(advice);
    }
    let endpoint = s3.endpoint.clone();
    drop(s3);
    server(&endpoint, &folder)
        .await
        .expect_code(3)
        .expect_text("check that AWS_ENDPOINT_URL");
}

/// The store of the other test has neither regions nor policies, so a few lines answer here as Amazon's does.
#[tokio::test]
async fn a_wrong_region_and_a_missing_permission_are_named() {
    let folder = scratch();
    for (refused, status, advice) in [
        (
            Method::PUT,
            StatusCode::MOVED_PERMANENTLY,
            "set AWS_REGION to the bucket's region; it is unset",
        ),
        (Method::PUT, StatusCode::FORBIDDEN, "s3:PutObject"),
        (Method::GET, StatusCode::FORBIDDEN, "s3:GetObject"),
    ] {
        let answer = async move |method: Method| {
            let status = if method == refused {
                status
            } else {
                StatusCode::OK
            };
            (status, [("etag", "1")])
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let store =
            tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        server(&endpoint, &folder)
            .await
            .expect_code(3)
            .expect_text(advice);
        store.abort();
    }
}
