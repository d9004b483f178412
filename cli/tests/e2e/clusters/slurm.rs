use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;
use weft_protocol::{AttemptStatus, CellStatus, RunStatus};

use super::free_ports;
use crate::harness::*;

const PIPELINE: &str = r#"
targets: {nvidia: {archs: [sm_75]}}
jobs:
  pair:
    gpus: 2
    run: |
      test -z "${WEFT_TOKEN:-}"; test -e .weft.yml; echo "$CUDA_VISIBLE_DEVICES in job $SLURM_JOB_ID"
      echo started >> $OUT/starts
      until [ -e $OUT/go ]; do sleep 0.1; done
"#;
/// The cap is twice what the node has, so that a cell has to queue in Slurm.
const POOLS: &str = "
pools:
  t4: {arch: sm_75, cap: 4, gpus_per_node: 2, cpus_per_node: 4, memory_per_node: 1GiB,
       partition: gpu, gres: 'gpu:t4', constraint: turing,
       env: {WEFT_GPU: 'sm_75,sm_75'}}
";

/// One node with two made-up GPUs, on loopback.
struct Slurm {
    config: PathBuf,
    _daemons: Vec<Process>,
    _folder: TempDir,
}

impl Slurm {
    async fn start() -> Option<Self> {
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
             SelectType=select/cons_tres SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0"
        );
        let mut lines = Vec::from_iter(settings.split_whitespace());
        lines.push("NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=1024 Gres=gpu:t4:2 Features=turing");
        lines.push("PartitionName=gpu Nodes=localhost State=UP\n");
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

    async fn ask(&self, line: &str) -> String {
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

#[tokio::test]
async fn slurm_queues_runs_and_cancels_cells_of_two_gpus() {
    let Some(slurm) = Slurm::start().await else {
        return;
    };
    let weft = Weft::with(PIPELINE)
        .config(|config| config.lease = Duration::from_secs(16))
        .start()
        .await;
    std::fs::write(weft.home.join("pools.yml"), POOLS).unwrap();
    let launcher = weft
        .worker_command("slurm", "--engine slurm --pools pools.yml")
        .await;
    weft.online("slurm/t4", launcher.env("SLURM_CONF", &slurm.config))
        .await;

    let cancelled = weft.start_run("main").await;
    until("the first job", async || weft.marks("starts").len() == 1).await;
    let queued = weft.start_run("main").await;
    weft.until_cell(queued, "pair/sm_75", CellStatus::Running)
        .await;
    let mut database = weft.database.connect().await;
    until(
        "the launcher to renew the lease of the job in the queue",
        async || {
            let renewed =
                "select why from attempts where run_id = $1 and lease_until > started_at + '20s'";
            let why: Option<Option<String>> = sqlx::query_scalar(renewed)
                .bind(queued.0)
                .fetch_optional(&mut database)
                .await
                .unwrap();
            why.flatten()
                .is_some_and(|why| why.starts_with("in Slurm's queue"))
        },
    )
    .await;

    weft.client.cancel(cancelled).await.unwrap();
    until("the second job", async || weft.marks("starts").len() == 2).await;
    // The node is taken, so only `scancel` can end a job that is still in the queue.
    let unstarted = weft.start_run("main").await;
    let queue = async |length| {
        until("Slurm's queue", async || {
            slurm
                .ask("squeue --noheader --states=pending")
                .await
                .lines()
                .count()
                == length
        })
        .await
    };
    queue(1).await;
    weft.client.cancel(unstarted).await.unwrap();
    queue(0).await;
    weft.release("go");

    let run = weft.finished(queued).await;
    assert_eq!(run.head.status, RunStatus::Passed, "{}", run.head.summary);
    assert_eq!(weft.log(&run, "pair/sm_75").await, "0,1 in job 2\n");
    let attempts = Vec::from_iter(
        cell(&run, "pair/sm_75")
            .attempts
            .iter()
            .map(|attempt| attempt.status),
    );
    assert_eq!(attempts, [AttemptStatus::Passed]);
    until("Slurm's queue to empty", async || {
        slurm.ask("squeue --noheader").await.is_empty()
    })
    .await;
}

#[tokio::test]
async fn slurm_gives_a_cell_for_any_gpu_the_cpus_and_memory_that_it_asks_for() {
    let Some(slurm) = Slurm::start().await else {
        return;
    };
    let pipeline = r#"
        triggers: {push: false}
        targets: {nvidia: {archs: [sm_90]}}
        jobs:
          any:
            per: vendor
            gpus: 1
            cpus: 2
            memory: 512MiB
            run: echo $WEFT_ARCH $WEFT_CPUS $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE
    "#;
    let weft = Weft::start(pipeline).await;
    std::fs::write(weft.home.join("pools.yml"), POOLS).unwrap();
    let launcher = weft
        .worker_command("slurm", "--engine slurm --pools pools.yml")
        .await;
    weft.online("slurm/t4", launcher.env("SLURM_CONF", &slurm.config))
        .await;
    let run = weft.run("main").await;
    assert_eq!(run.head.status, RunStatus::Passed, "{}", run.head.summary);
    assert_eq!(weft.log(&run, "any/nvidia").await, "sm_75 2 2 512\n");
}
