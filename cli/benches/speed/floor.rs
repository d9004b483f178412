//! The least that a durable job can cost: three commits and a shell, done by pgbench.

use anyhow::{Context, Result};
use sqlx::{Connection, PgConnection};
use tokio::process::Command;

use crate::rig::Postgres;

const SCHEMA: &str = "
    create table work (id bigint generated always as identity primary key, status text not null);
    create index on work (id) where status = 'queued'";
const JOB: &str = r"
insert into work (status) values ('queued');
with next as (select id from work where status = 'queued' order by id limit 1 for update skip locked),
    taken as (update work set status = 'running' from next where work.id = next.id returning work.id)
select coalesce(max(id), -1) as taken from taken \gset
\shell true
update work set status = 'done' where id = :taken;
";

pub(crate) async fn jobs_per_second(postgres: &Postgres, clients: u32) -> Result<f64> {
    let url = postgres.database().await?;
    sqlx::raw_sql(SCHEMA)
        .execute(&mut PgConnection::connect(&url).await?)
        .await?;
    let script = tempfile::NamedTempFile::new()?;
    std::fs::write(&script, JOB)?;
    let mut pgbench = Command::new("pgbench");
    pgbench.args([
        "--no-vacuum",
        "--protocol=prepared",
        "--time=5",
        &format!("--client={clients}"),
    ]);
    pgbench
        .arg(format!("--jobs={clients}"))
        .arg("--file")
        .arg(script.path())
        .arg(url);
    let output = pgbench
        .output()
        .await
        .context("cannot run pgbench; it comes with Postgres")?;
    let report = String::from_utf8_lossy(&output.stdout);
    let rate = report
        .lines()
        .find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    rate.with_context(|| {
        format!(
            "pgbench failed: {}",
            String::from_utf8_lossy(&output.stderr)
        )
    })
}
