//! A real Slurm on loopback: one node with two made-up GPUs.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::free_ports;
use crate::harness::*;

/// A job in the partition `urgent` pre-empts those in `gpu`, and `short` starts none of Weft's.
pub(super) struct Slurm {
    pub config: PathBuf,
    _daemons: Vec<Process>,
    _folder: TempDir,
}

impl Slurm {
    pub(super) async fn start() -> Option<Self> {
        require("slurmctld")
            .and(require("slurmd"))
            .and(require("sbatch"))
            .and(require("munged"))?;
        if !nix::unistd::geteuid().is_root() {
            skip("Slurm's daemons need root");
            return None;
        }
        let (folder, [controller, node]) = (scratch(), free_ports());
        let (at, config) = (folder.path().display(), folder.path().join("slurm.conf"));
        let settings = format!(
            "ClusterName=test SlurmctldHost=localhost(127.0.0.1) SlurmctldPort={controller} SlurmdPort={node}
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny SlurmUser=root AuthInfo=socket={at}/munge.socket
             StateSaveLocation={at} SlurmdSpoolDir={at} SlurmctldPidFile={at}/slurmctld.pid SlurmdPidFile={at}/slurmd.pid
             ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none MailProg=/bin/true GresTypes=gpu
             SelectType=select/cons_tres SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0,sched_interval=1
             PreemptType=preempt/partition_prio PreemptMode=CANCEL"
        );
        let mut lines = Vec::from_iter(settings.split_whitespace());
        lines.push("NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=1024 Gres=gpu:t4:2 Features=turing");
        lines.push("PartitionName=gpu Nodes=localhost State=UP PriorityTier=1");
        lines.push("PartitionName=urgent Nodes=localhost State=UP PriorityTier=2 PreemptMode=OFF");
        lines.push("PartitionName=short Nodes=localhost State=UP MaxTime=1\n");
        std::fs::write(&config, lines.join("\n")).unwrap();
        std::fs::write(
            folder.path().join("gres.conf"),
            format!("Name=gpu Type=t4 File={at}/gpu[0-1]\n"),
        )
        .unwrap();
        for gpu in ["gpu0", "gpu1"] {
            std::os::unix::fs::symlink("/dev/null", folder.path().join(gpu)).unwrap();
        }
        let key = folder.path().join("munge.key");
        std::fs::write(&key, Vec::from_iter((0..64).map(|_| fastrand::u8(..)))).unwrap();
        std::fs::set_permissions(&key, std::fs::Permissions::from_mode(0o600)).unwrap();

        // Slurm listens on the address of the host's name, so each daemon gets `localhost` for one.
        let daemon = |line: &str| {
            let mut command = Command::new("unshare");
            command.args([
                "--uts",
                "sh",
                "-c",
                &format!("hostname localhost && exec {line}"),
            ]);
            command.env("SLURM_CONF", &config).current_dir(&folder);
            Process::spawn(line, command, b"")
        };
        let files = [
            "key-file=munge.key",
            "socket=munge.socket",
            "pid-file=munge.pid",
            "seed-file=munge.seed",
        ];
        let files = files
            .map(|flag| format!("--{}", flag.replace('=', &format!("={at}/"))))
            .join(" ");
        let mut daemons = vec![daemon(&format!("munged --foreground {files}"))];
        until("munge", async || {
            folder.path().join("munge.socket").exists()
        })
        .await;
        daemons.extend([daemon("slurmctld -D"), daemon("slurmd -D -N localhost")]);
        let slurm = Self {
            config,
            _daemons: daemons.clone(),
            _folder: folder,
        };
        until("Slurm's node", async || {
            daemons.iter().for_each(Process::expect_running);
            slurm.ask("sinfo --noheader --format=%t").await == "idle\n"
        })
        .await;
        Some(slurm)
    }

    pub(super) async fn ask(&self, line: &str) -> String {
        let mut command = tokio::process::Command::new("sh");
        let output = command
            .args(["-c", line])
            .env("SLURM_CONF", &self.config)
            .kill_on_drop(true)
            .output();
        String::from_utf8(within(line, output).await.unwrap().stdout).unwrap()
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        // A job would outlive the daemons.
        Command::new("scancel")
            .args(["--me", "--full", "--signal=KILL"])
            .env("SLURM_CONF", &self.config)
            .output()
            .ok();
    }
}
