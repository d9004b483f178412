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

    pub(super) async fn start() -> Option<Self> {
        let (mut command, folder) = (Command::new(require("weed")?), scratch());
        command.args(["server", "-s3", "-ip=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]);
        command.args(["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]);
        command.args(["-master.raftHashicorp", "-master.electionTimeout=500ms", "-dir=."]);
        command.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]).current_dir(&folder);
        command.env_clear();
        let flags = ["s3", "master", "volume", "filer"].map(|part| [format!("-{part}.port"), format!("-{part}.port.grpc")]);
        let ports: Vec<_> = flags.as_flattened().iter().map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let endpoint = format!("http://{}", ports[0].local_addr().unwrap());
        for (flag, port) in flags.as_flattened().iter().zip(ports) {
            command.arg(format!("{flag}={}", port.local_addr().unwrap().port()));
        }
        let process = Process::spawn("weed", command, b"");
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let put = async |path: &str| {
            process.expect_running();
            let reply = http.put(format!("{endpoint}/{}{path}", Self::BUCKET)).body("").send().await;
            reply.is_ok_and(|reply| reply.status().is_success())
        };
        until("the bucket", async || put("").await).await;
        until("the first object", async || put("/ready").await).await;
        Some(Self { endpoint, _process: process, _folder: folder })
    }
}
