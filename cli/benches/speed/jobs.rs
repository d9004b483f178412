//! Jobs that do nothing, on real workers.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::rig::{Postgres, Weft, elapsed_ms, percentile, until};

pub(crate) const WORKERS: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
const JOBS_EACH: usize = 128;
const STAMPING: &str = "per: run, checkout: false, run: 'date +%s%N >> $OUT/stamps'";

/// The median of three runs, each timed from the request to its verdict.
pub(crate) async fn per_second(postgres: &Postgres) -> Result<f64> {
    let matrix = format!(
        "{{worker: {WORKERS:?}, copy: {:?}}}",
        Vec::from_iter(0..JOBS_EACH)
    );
    let job = format!(
        "per: run, checkout: false, run: 'true', runs_on: '${{{{ matrix.worker }}}}', matrix: {matrix}"
    );
    let mut weft = Weft::start(postgres, &format!("jobs: {{nothing: {{{job}}}}}")).await?;
    for name in WORKERS {
        weft.worker(name).await?;
    }
    let mut rates = Vec::new();
    for _ in 0..3 {
        let start = Instant::now();
        weft.passed(weft.start_run("main").await?).await?;
        rates.push((WORKERS.len() * JOBS_EACH) as f64 / start.elapsed().as_secs_f64());
    }
    Ok(percentile(&mut rates, 50))
}

/// Jobs of which each needs the one before.
pub(crate) fn chain(length: usize, job: &str) -> String {
    let link = |index: usize| {
        let needs = index
            .checked_sub(1)
            .map(|before| format!("step{before}"))
            .unwrap_or_default();
        format!("  step{index}: {{{job}, needs: [{needs}]}}\n")
    };
    format!("jobs:\n{}", String::from_iter((0..length).map(link)))
}

/// The median time from one job's start to the start of the next, which needs it.
pub(crate) async fn handoff_ms(postgres: &Postgres) -> Result<f64> {
    let mut weft = Weft::start(postgres, &chain(100, STAMPING)).await?;
    weft.worker("a").await?;
    weft.passed(weft.start_run("main").await?).await?;
    Ok(percentile(
        &mut Vec::from_iter(stamps_ms(&weft).windows(2).map(|pair| pair[1] - pair[0])),
        50,
    ))
}

/// Medians: from a pull request's webhook to its job's start, and a fetch of that pull request alone.
pub(crate) async fn webhook_and_fetch_ms(postgres: &Postgres) -> Result<(f64, f64)> {
    let mut weft = Weft::start(postgres, &chain(1, STAMPING)).await?;
    weft.worker("a").await?;
    let git = async |arguments: &[&str]| {
        let status = Command::new("git")
            .args(arguments)
            .current_dir(&weft.folder)
            .status()
            .await?;
        ensure!(status.success(), "git {arguments:?} failed");
        Ok(())
    };
    git(&["init", "--quiet", "--bare", "clone"]).await?;
    let remote = format!("{}/{}.git", weft.github.web_url(), weft.repo.name());
    weft.repo.make_public().await?;
    let (mut waits, mut fetches) = (Vec::new(), Vec::new());
    for index in 0..21 {
        let number = weft
            .repo
            .open_pull("Change", &[(&format!("{index}.c"), "int a;\n")])
            .await?
            .number();
        let sent = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64() * 1e3;
        weft.announce().await?;
        until("the job", async || Ok(stamps_ms(&weft).len() > index)).await?;
        waits.push(stamps_ms(&weft)[index] - sent);
        tokio::time::sleep(Duration::from_millis(300)).await;
        let start = Instant::now();
        git(&[
            "-C",
            "clone",
            "fetch",
            "--quiet",
            &remote,
            &format!("refs/pull/{number}/head:refs/pull/{number}"),
        ])
        .await?;
        fetches.push(elapsed_ms(start));
    }
    Ok((percentile(&mut waits, 50), percentile(&mut fetches, 50)))
}

fn stamps_ms(weft: &Weft) -> Vec<f64> {
    let stamps = std::fs::read_to_string(weft.folder.path().join("stamps")).unwrap_or_default();
    stamps
        .lines()
        .filter_map(|nanoseconds| nanoseconds.parse::<f64>().ok())
        .map(|time| time / 1e6)
        .collect()
}
