//! Many connected runners beside a long queue that none of them can take. The runners are simulated: they speak the
//! workers' protocol over real connections, and report each cell as passed at once.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::task::JoinSet;
use weft_protocol::worker::{Claim, Heartbeat, Outcome, Phase, Verdict};
use weft_protocol::{CellStatus, Client, Machine};

use crate::jobs::chain;
use crate::rig::{Postgres, Weft, elapsed_ms, percentile, until};

const CELLS_A_RUN: usize = 10_000;
const CLASSES: usize = 100;
const SAMPLES: usize = 500;
/// As a real worker's.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// How long the server keeps a claim open.
const CLAIM: Duration = Duration::from_secs(20);

/// When each assignment arrived.
type Arrivals = Arc<Mutex<Vec<Instant>>>;

pub(crate) async fn measure(postgres: &Postgres, runners: usize, cells: usize) -> Result<()> {
    let weft = Weft::start(postgres, &chain(SAMPLES + 1, "per: run, run: 'true'")).await?;
    let idle = weft.memory_mb("VmRSS")?;
    let (token, arrivals, mut crowd) = (
        weft.worker_token().await?,
        Arrivals::default(),
        JoinSet::new(),
    );
    for index in 0..runners {
        // Spread over a claim's time, as a real fleet's requests are.
        let delay = CLAIM.mul_f64(index as f64 / runners as f64);
        crowd.spawn(runner(
            Client::new(&weft.url, token.as_str().into())?,
            index,
            delay,
            arrivals.clone(),
        ));
    }
    tokio::time::sleep(CLAIM).await;
    until("the runners", async || {
        Ok(weft.client.runners().await?.len() == runners)
    })
    .await?;
    let with_runners = weft.memory_mb("VmRSS")?;

    let matrix = format!(
        "{{pool: {:?}, copy: {:?}}}",
        Vec::from_iter(0..CLASSES),
        Vec::from_iter(0..CELLS_A_RUN / CLASSES)
    );
    let stuck = format!(
        "jobs: {{stuck: {{per: run, run: 'true', runs_on: 'pool-${{{{ matrix.pool }}}}', matrix: {matrix}}}}}"
    );
    weft.repo
        .push("stuck", "Queue cells", &[(".weft.yml", &stuck)])
        .await?;
    let (start, mut backlog) = (Instant::now(), Vec::new());
    for _ in 0..cells / CELLS_A_RUN {
        let run = weft.start_run("stuck").await?;
        until("the queue", async || {
            Ok(weft
                .client
                .run_summary(run, 0)
                .await?
                .counts
                .contains_key(&CellStatus::Queued))
        })
        .await?;
        backlog.push(run);
    }
    println!(
        "{runners} runners, {cells} cells queued in {:.1} s",
        start.elapsed().as_secs_f64()
    );
    let before = weft.cpu_time()?;
    tokio::time::sleep(CLAIM).await;
    println!(
        "  while they wait: {:.1}% of a core",
        (weft.cpu_time()? - before).div_duration_f64(CLAIM) * 100.0
    );
    println!("  dispatch: {}", dispatch(&weft, &arrivals).await?);

    weft.repo
        .open_pull(
            "Change",
            &[(
                ".weft.yml",
                &chain(1, "per: run, run: 'true', runs_on: nobody"),
            )],
        )
        .await?;
    let mut acknowledgements = Vec::new();
    for _ in 0..SAMPLES {
        let start = Instant::now();
        weft.announce().await?;
        acknowledgements.push(elapsed_ms(start));
    }
    println!("  webhook acknowledged: {}", spread(&mut acknowledgements));

    for run in backlog {
        weft.client.cancel(run).await?;
    }
    println!(
        "  dispatch, with those cells as history: {}",
        dispatch(&weft, &arrivals).await?
    );
    println!(
        "  server memory: {idle:.0} MB idle, {with_runners:.0} MB with the runners, {:.0} MB at its peak",
        weft.memory_mb("VmHWM")?
    );
    crowd.try_join_next().transpose()?.unwrap_or(Ok(()))
}

/// From one cell's assignment to that of the cell that needs it, which includes recording the first one's end.
async fn dispatch(weft: &Weft, arrivals: &Arrivals) -> Result<String> {
    weft.passed(weft.start_run("main").await?).await?;
    let arrivals = std::mem::take(&mut *arrivals.lock().unwrap_or_else(PoisonError::into_inner));
    Ok(spread(&mut Vec::from_iter(
        arrivals
            .windows(2)
            .map(|pair| (pair[1] - pair[0]).as_secs_f64() * 1e3),
    )))
}

fn spread(samples: &mut [f64]) -> String {
    format!(
        "median {:.1} ms, p99 {:.1} ms",
        percentile(samples, 50),
        percentile(samples, 99)
    )
}

async fn runner(client: Client, index: usize, delay: Duration, arrivals: Arrivals) -> Result<()> {
    tokio::time::sleep(delay).await;
    let name = format!("runner-{index}");
    let machine: Machine = serde_json::from_value(serde_json::json!({
        "engine": "host", "os": "linux", "cpu": "x64", "tags": [name], "slots": 1, "declared": true, "version": "0",
        "gpus": [{"id": "0", "vendor": "nvidia", "arch": "sm_90"}], "toolkits": [{"vendor": "nvidia", "version": "12.8"}],
        "containers": false, "image_options": [], "sandbox": false,
    }))?;
    let beat = Heartbeat {
        name: name.clone(),
        instance: name,
        machine: machine.clone(),
        phase: Phase::Working,
    };
    let runner = client.heartbeat(&beat).await?.runner;
    let beating = async {
        // As in a real worker, a slow answer does not put off the next beat. Otherwise each stall of the server would
        // gather the runners that met it, and they would beat together from then on.
        let mut due = tokio::time::Instant::now() + HEARTBEAT;
        loop {
            tokio::time::sleep_until(due).await;
            due = tokio::time::Instant::now() + HEARTBEAT;
            client.heartbeat(&beat).await?;
        }
    };
    let claiming = async {
        loop {
            let key = fastrand::u64(..).to_string();
            let claim = Claim {
                runner,
                key,
                machine: machine.clone(),
                free_gpus: vec!["0".into()],
                taken: Default::default(),
            };
            if let Some(assignment) = client.claim(&claim).await? {
                arrivals
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(Instant::now());
                client
                    .finish(&assignment.attempt, &Outcome::new(Verdict::Passed, None))
                    .await?;
            }
        }
    };
    tokio::select! {
        failure = beating => failure,
        failure = claiming => failure,
    }
}
