use std::time::Duration;

use serde_json::Value;
use weft_protocol::{AttemptStatus, CellStatus, RunStatus};

use super::slurm_daemons::Slurm;
use crate::harness::*;
use crate::runners::{STAND_IN_NVCC, amd_machine, approved_fork, fork_token, write};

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
poll_every: 1s
pools:
  t4: {arch: sm_75, cap: 4, gpus_per_node: 2, cpus_per_node: 4, memory_per_node: 1GiB,
       partition: gpu, gres: 'gpu:t4', constraint: turing,
       env: {WEFT_GPU: 'sm_75,sm_75'}}
";

async fn launch(weft: &Weft, slurm: &Slurm, pools: &str, pool: &str) -> Process {
    std::fs::write(weft.home.join("pools.yml"), pools).unwrap();
    let launcher = weft
        .worker_command("slurm", "--engine slurm --pools pools.yml")
        .await;
    // A person's own filters must hide no job from the launcher.
    let launcher = launcher
        .env("SQUEUE_PARTITION", "short")
        .env("SCANCEL_PARTITION", "short");
    weft.online(
        &format!("slurm/{pool}"),
        launcher.env("SLURM_CONF", &slurm.config),
    )
    .await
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
    launch(&weft, &slurm, POOLS, "t4").await;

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
    launch(&weft, &slurm, POOLS, "t4").await;
    let run = weft.run("main").await;
    assert_eq!(run.head.status, RunStatus::Passed, "{}", run.head.summary);
    assert_eq!(weft.log(&run, "any/nvidia").await, "sm_75 2 2 512\n");
}

/// The script ends in another way at each TERM: killed by it, with a failure, or even with success.
const PREEMPTED: &str = r#"
triggers: {push: false}
targets: {nvidia: {archs: [sm_75]}}
jobs:
  pair:
    gpus: 2
    run: |
      case $((SLURM_JOB_ID % 3)) in 0) trap 'exit 0' TERM;; 1) trap 'exit 1' TERM;; esac
      echo $SLURM_JOB_ID >> $OUT/starts
      until [ -e $OUT/go ]; do sleep 0.1 & wait $! || true; done
"#;

#[tokio::test]
async fn ten_preemptions_in_a_row_are_all_retried_and_leave_no_workspace() {
    const TIMES: usize = 10;
    let Some(slurm) = Slurm::start().await else {
        return;
    };
    let weft = Weft::start(PREEMPTED).await;
    let node = scratch();
    let pools = POOLS.replace(
        "env: {",
        &format!("env: {{TMPDIR: '{}', ", node.path().display()),
    );
    launch(&weft, &slurm, &pools, "t4").await;
    let run = weft.start_run("main").await;
    let started = async |count| {
        until("the job to start", async || {
            weft.marks("starts").get(count - 1).cloned()
        })
        .await
    };
    for time in 1..=TIMES {
        started(time).await;
        slurm
            .ask("sbatch --partition=urgent --gres=gpu:t4:2 --output=/dev/null --wrap=true")
            .await;
    }
    // `proctrack/cgroup`, which needs more than a test may change, sends its TERM to the batch shell alone.
    let job = started(TIMES + 1).await;
    slurm
        .ask(&format!("scancel --batch --signal=TERM {job}"))
        .await;
    started(TIMES + 2).await;
    weft.release("go");

    let run = weft.finished(run).await;
    assert_eq!(run.head.status, RunStatus::Passed, "{}", run.head.summary);
    let attempts = &cell(&run, "pair/sm_75").attempts;
    let (last, earlier) = attempts.split_last().unwrap();
    assert_eq!(
        (last.status, earlier.len()),
        (AttemptStatus::Passed, TIMES + 1),
        "{attempts:#?}"
    );
    assert!(
        earlier
            .iter()
            .all(|it| it.why.as_deref() == Some("its worker was stopped")),
        "{attempts:#?}"
    );
    let preempted = slurm.ask("squeue --noheader --states=PREEMPTED").await;
    assert_eq!(preempted.lines().count(), TIMES);
    until("Slurm's queue to empty", async || {
        slurm.ask("squeue --noheader").await.is_empty()
    })
    .await;
    assert_eq!(node.path().read_dir().unwrap().count(), 0);
}

/// Slurm's shortest limit is a minute, so a wrapper tells the worker that its time is up, and the test sends the signal.
#[tokio::test]
async fn a_job_that_meets_its_time_limit_is_not_handed_back_for_ever() {
    let Some(slurm) = Slurm::start().await else {
        return;
    };
    let weft = Weft::start(PREEMPTED).await;
    let (wrapper, out) = (weft.home.join("wrapper"), weft.out.display());
    let script = format!(
        "#!/bin/sh\necho $WEFT_CLUSTER_TIME_LIMIT >> {out}/limits\nWEFT_CLUSTER_TIME_LIMIT=0 exec {} \"$@\"\n",
        env!("CARGO_BIN_EXE_weft")
    );
    write(&wrapper, &script);
    let pools = POOLS.replace("env: {", "options: [--time=5], env: {");
    launch(
        &weft,
        &slurm,
        &format!("program: {}{pools}", wrapper.display()),
        "t4",
    )
    .await;
    let run = weft.start_run("main").await;
    let job = until("the job", async || weft.marks("starts").pop()).await;
    slurm
        .ask(&format!("scancel --batch --signal=TERM {job}"))
        .await;
    until("the next job", async || weft.marks("starts").len() == 2).await;
    weft.release("go");
    let run = weft.finished(run).await;
    assert_eq!(weft.marks("limits")[0], "300");
    let first = &cell(&run, "pair/sm_75").attempts[0];
    assert_says(
        first.why.as_ref().unwrap(),
        &["ran out of time", "`--time`"],
    );
}

#[tokio::test]
async fn a_job_that_can_never_start_ends_with_slurms_reason_and_an_idle_launcher_asks_nothing() {
    let Some(slurm) = Slurm::start().await else {
        return;
    };
    let pipeline =
        "triggers: {push: false}\njobs: {lint: {per: run, checkout: false, run: 'true'}}";
    let weft = Weft::start(pipeline).await;
    // The pool with GPUs could run the cell, and leaves it to the other.
    let pools = format!("start_timeout: 1s{POOLS}  build: {{cap: 1, partition: short}}");
    launch(&weft, &slurm, &pools, "build").await;
    until("both pools", async || {
        weft.client.runners().await.unwrap().len() == 2
    })
    .await;
    let run = weft.start_run("main").await;
    let attempts = until("a second attempt", async || {
        let attempts = weft.client.run(run).await.unwrap().cells.pop()?.attempts;
        Some(attempts).filter(|attempts| attempts.len() > 1)
    })
    .await;
    assert!(
        attempts.iter().all(|it| it.runner == "slurm/build"),
        "{attempts:#?}"
    );
    assert_eq!(attempts[0].status, AttemptStatus::Errored);
    assert_says(
        attempts[0].why.as_ref().unwrap(),
        &["`start_timeout` of 1s", "PartitionTimeLimit"],
    );
    let listings = "sdiag | grep -c 'REQUEST_JOB_.*count:[1-9]'";
    assert_ne!(slurm.ask(listings).await, "0\n");

    weft.client.cancel(run).await.unwrap();
    until("Slurm's queue to empty", async || {
        slurm.ask("squeue --noheader").await.is_empty()
    })
    .await;
    // Three of its periods go by, in which the controller is asked for no jobs.
    until("the launcher to fall silent", async || {
        slurm
            .ask(&format!("sdiag --reset > /dev/null; sleep 3; {listings}"))
            .await
            == "0\n"
    })
    .await;
}

#[tokio::test]
async fn an_amd_job_keeps_only_the_variables_that_count_its_gpu_rightly() {
    let Some(slurm) = Slurm::start().await else {
        return;
    };
    let pipeline = r#"
        triggers: {push: false}
        targets: {amd: {archs: [gfx90a]}}
        jobs:
          test:
            gpus: 1
            toolkit: self
            run: echo $ROCR_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES ${CUDA_VISIBLE_DEVICES:-none}
    "#;
    let weft = Weft::start(pipeline).await;
    amd_machine(&weft.out);
    // A neighbour holds most of the second GPU's memory, and another job has the first GPU.
    for (file, bytes) in [("used", "60000000000"), ("total", "68702699520")] {
        write(
            weft.out.join(format!(
                "sys/class/drm/renderD129/device/mem_info_vram_{file}"
            )),
            bytes,
        );
    }
    slurm
        .ask("sbatch --partition=gpu --gres=gpu:t4:1 --mem=1 --output=/dev/null --wrap='sleep 300'")
        .await;
    until("the other job", async || {
        !slurm
            .ask("squeue --noheader --states=running")
            .await
            .is_empty()
    })
    .await;
    let pools = format!(
        "poll_every: 1s\npools: {{mi210: {{arch: gfx90a, cap: 1, partition: gpu, sandbox: true, options: [--mem=1],
         env: {{WEFT_SYSTEM_ROOT: '{}', WEFT_SANDBOX: namespaces}}}}}}",
        weft.out.display()
    );
    std::fs::write(weft.home.join("pools.yml"), pools).unwrap();
    let launcher = weft
        .worker_command("slurm", "--engine slurm --pools pools.yml")
        .await;
    let launcher = launcher
        .token(fork_token(&weft).await)
        .env("SLURM_CONF", &slurm.config);
    weft.online("slurm/mi210", launcher).await;
    assert_eq!(
        weft.log(&weft.run("main").await, "test/gfx90a").await,
        "1 0 none\n"
    );
    let fork = approved_fork(&weft, &[("a.c", "")]).await;
    assert_eq!(weft.log(&fork, "test/gfx90a").await, "0 0 none\n");
}

#[tokio::test]
async fn a_pool_with_gpus_and_no_arch_is_warned_of() {
    // The last pool is refused, so Slurm is never asked.
    let pools = "pools:
      counted: {cap: 1, gpus_per_node: 2}
      gres: {cap: 1, gres: 'gpu:t4'}
      plain: {cap: 1}
      t4: {arch: sm_75, cap: 1, gpus_per_node: 2, gres: 'gpu:t4'}
      uncapped: {}";
    let folder = scratch();
    write(folder.path().join("pools.yml"), pools);
    let doctor = cli("doctor --run --engine slurm --pools pools.yml --data-dir data");
    let said = doctor.dir(folder.path()).await.expect_code(2).stderr;
    let is_warned_of = |pool: &str| said.contains(&format!("the pool {pool:?} has no `arch`"));
    assert_eq!(
        ["counted", "gres", "plain", "t4"].map(is_warned_of),
        [true, true, false, false],
        "{said}"
    );
}

#[tokio::test]
async fn the_doctor_tries_each_pool_through_slurm() {
    let Some(slurm) = Slurm::start().await else {
        return;
    };
    let weft = Weft::start(PIPELINE).await;
    write(weft.out.join("cuda/bin/nvcc"), STAND_IN_NVCC);
    let gpu = format!(
        "cap: 1, partition: gpu, toolkits: ['cuda=12.8:{}/cuda'], env: {{WEFT_GPU: sm_75}}",
        weft.out.display()
    );
    let pools = format!(
        "poll_every: 1s\nstart_timeout: 1s\npools:
          right: {{arch: sm_75, {gpu}}}
          wrong: {{arch: sm_90, {gpu}}}
          never: {{cap: 1, partition: short}}
          typo: {{cap: 1, partition: none}}"
    );
    write(weft.home.join("pools.yml"), &pools);
    let doctor = weft
        .cli("doctor --run --json --engine slurm --pools pools.yml --data-dir")
        .arg(&weft.out);
    let report: Value = doctor
        .env("SLURM_CONF", &slurm.config)
        .await
        .expect_code(1)
        .json();
    let expected = [
        ("never", "failed", "PartitionTimeLimit"),
        ("right", "passed", "gave the right result"),
        ("typo", "failed", "invalid partition"),
        (
            "wrong",
            "failed",
            "it needs 1 of sm_90, and the cluster gave it sm_75",
        ),
    ];
    assert_eq!(report["trials"].as_array().unwrap().len(), 4, "{report:#}");
    for (trial, (pool, result, words)) in report["trials"].as_array().unwrap().iter().zip(expected)
    {
        assert!(
            trial["pool"] == pool && trial["result"] == result && trial.to_string().contains(words),
            "{trial:#}"
        );
    }
    assert_eq!(slurm.ask("squeue --noheader --states=pending").await, "");
}

#[tokio::test]
async fn one_job_of_slurm_compares_the_base_with_the_change() {
    use crate::benchmarks::{MEASURE, change, listed, pipeline, settled};

    let Some(slurm) = Slurm::start().await else {
        return;
    };
    let run = ["echo $SLURM_JOB_ID >> $OUT/jobs", MEASURE];
    let weft = Weft::with(&pipeline(serde_json::json!({"run": run})));
    let weft = weft.file("cost", "100").start().await;
    weft.worker("builder", "--containers none --sandbox none")
        .await;
    launch(&weft, &slurm, &POOLS.replace("sm_75", "sm_90"), "t4").await;
    let found = settled(&weft, change(&weft, 1, &[("cost", "120")]).await).await;
    assert_eq!(listed(&found), ["gemm slower +20.0%"], "{}", found.why);
    let turns = weft.marks("jobs").split_off(1);
    assert_eq!(turns, vec![turns[0].clone(); 16]);
}
