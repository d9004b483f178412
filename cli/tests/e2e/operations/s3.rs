//! A real S3 store on loopback.

use std::net::TcpListener;
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Process, require, scratch, until};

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
