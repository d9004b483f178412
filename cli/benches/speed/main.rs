//! How fast Weft dispatches, beside a floor and Buildbot on the same durable Postgres. `bench/speed` runs it.
//! Arguments choose parts: `jobs`, `buildbot`, `webhook`, `crowd`, `large-crowd`.

mod buildbot;
mod crowd;
mod floor;
mod jobs;
mod rig;

use anyhow::Result;

use rig::Postgres;

#[tokio::main]
async fn main() -> Result<()> {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let parts: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    let postgres = Postgres::start().await?;

    if wanted("jobs") || wanted("buildbot") {
        let (floor, rate) = (
            floor::jobs_per_second(&postgres, 8).await?,
            jobs::per_second(&postgres).await?,
        );
        println!(
            "throughput: {rate:.0} jobs/s, {:.0}% of the floor's {floor:.0}",
            rate / floor * 100.0
        );
        if wanted("buildbot") {
            let peer = buildbot::jobs_per_second(&postgres).await?;
            println!(
                "Buildbot: {peer:.1} jobs/s; Weft is {:.0} times as fast",
                rate / peer
            );
        }
        let (floor, gap) = (
            1e3 / floor::jobs_per_second(&postgres, 1).await?,
            jobs::handoff_ms(&postgres).await?,
        );
        println!(
            "handoff: {gap:.1} ms, {:.1} times the floor's {floor:.1}",
            gap / floor
        );
    }
    if wanted("webhook") {
        let (wait, fetch) = jobs::webhook_and_fetch_ms(&postgres).await?;
        println!(
            "webhook to job: {wait:.0} ms, {:.1} times a bare fetch's {fetch:.0}",
            wait / fetch
        );
    }
    if wanted("crowd") {
        for (runners, cells) in [(200, 10_000), (2000, 100_000)] {
            crowd::measure(&postgres, runners, cells).await?;
        }
    }
    if wanted("large-crowd") {
        crowd::measure(&postgres, 10_000, 100_000).await?;
    }
    postgres.stop().await;
    Ok(())
}
