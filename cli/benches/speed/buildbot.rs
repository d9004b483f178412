//! The same fan-out of jobs that do nothing, on Buildbot.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sqlx::{Connection, PgConnection};
use tokio::process::Command;

use crate::jobs::WORKERS;
use crate::rig::{Postgres, free_port, spawn, until};

/// A quarter of what Weft is given. Buildbot slows down as its queue grows, so this favours it.
const JOBS_EACH: usize = 32;

/// Timed from the moment at which Buildbot has taken the change.
pub(crate) async fn jobs_per_second(postgres: &Postgres) -> Result<f64> {
    let (folder, url, port) = (
        tempfile::tempdir()?,
        postgres.database().await?,
        free_port()?.to_string(),
    );
    let address = format!("127.0.0.1:{port}");
    let command = |line: &str| {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&folder).envs([
            (
                "DATABASE",
                url.replacen("postgres:", "postgresql+psycopg2:", 1),
            ),
            ("PORT", port.clone()),
            ("WORKERS", WORKERS.join(" ")),
            ("JOBS_EACH", JOBS_EACH.to_string()),
        ]);
        command
    };
    let run = async |line: &str| {
        let output = command(line)
            .output()
            .await
            .context("cannot run Buildbot; bench/speed installs it")?;
        ensure!(
            output.status.success(),
            "`{line}` failed: {}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
        Ok(())
    };
    run("buildbot create-master master").await?;
    std::fs::write(
        folder.path().join("master/master.cfg"),
        include_str!("master.cfg"),
    )?;
    run("buildbot upgrade-master master").await?;
    let mut processes = vec![spawn(
        &mut command("buildbot start --nodaemon master"),
        &folder.path().join("log"),
    )?];
    until("Buildbot", async || {
        Ok(tokio::net::TcpStream::connect(&address).await.is_ok())
    })
    .await?;
    for name in WORKERS {
        run(&format!(
            "buildbot-worker create-worker {name} {address} {name} bench"
        ))
        .await?;
        let log = folder.path().join(name).join("log");
        processes.push(spawn(
            &mut command(&format!("buildbot-worker start --nodaemon {name}")),
            &log,
        )?);
    }

    let mut database = PgConnection::connect(&url).await?;
    let mut reaches = async |count: &'static str, wanted: usize| {
        until("Buildbot", async || {
            Ok(sqlx::query_scalar::<_, i64>(count)
                .fetch_one(&mut database)
                .await?
                >= wanted as i64)
        })
        .await
    };
    reaches("select count(*) from connected_workers", WORKERS.len()).await?;
    tokio::time::sleep(Duration::from_secs(3)).await;
    run(&format!(
        "buildbot sendchange --master {address} --auth bench:bench --who bench --branch main file"
    ))
    .await?;
    let (start, jobs) = (Instant::now(), WORKERS.len() * JOBS_EACH);
    reaches("select count(*) from builds where results = 0", jobs).await?;
    Ok(jobs as f64 / start.elapsed().as_secs_f64())
}
