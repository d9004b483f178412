//! Slurm, through `sbatch`, `squeue` and `scancel`.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, ensure};
use weft_pipelines::Resources;
use weft_protocol::worker::Assignment;
use weft_protocol::{AttemptId, Engine};

use super::pool::Pool;
use super::settings::{InvalidPools, PoolSettings, Settings};
use super::{Cluster, LauncherConfig, Native};
use crate::{files, tool};

/// Beyond the job's timeout, for the checkout and the uploads.
const SPARE_MINUTES: u64 = 30;
/// Parts of the reasons for which Slurm keeps a job in its queue that no wait will let start.
const NEVER_STARTS: [&str; 5] = [
    "PartitionTimeLimit",
    "PartitionNodeLimit",
    "PartitionConfig",
    "BadConstraints",
    "PerJob",
];

pub(super) struct Slurm {
    pools: Vec<Pool<PoolSettings>>,
    prefix: String,
    url: String,
    program: String,
}

impl Slurm {
    pub(super) fn new(config: &LauncherConfig) -> anyhow::Result<Self> {
        let settings = Settings::read(config.pools.as_deref(), Engine::Slurm)?;
        let pools = settings.pools(Engine::Slurm, |pool, _, _| {
            let is_variable =
                |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            pool.env
                .keys()
                .all(is_variable)
                .then(|| pool.clone())
                .ok_or_else(|| "`env` has a name that no variable can have".to_owned())
        })?;
        if pools.is_empty() {
            let why = "each site names its GPUs in its own way, so Slurm needs --pools FILE with at least one pool";
            return Err(InvalidPools(why.to_owned()).into());
        }
        let program = settings.program.map_or_else(
            || std::env::current_exe().map(|path| files::text(&path)),
            Ok,
        )?;
        Ok(Self {
            pools,
            prefix: config.job_prefix() + "-",
            url: settings.url.unwrap_or_else(|| config.url.clone()),
            program,
        })
    }

    fn flags(&self, pool: &PoolSettings, assignment: &Assignment) -> Vec<String> {
        let spec = &assignment.cell.spec;
        let mut flags = Vec::from(
            [
                "--no-requeue",
                "--nodes=1",
                "--chdir=/tmp",
                "--output=/dev/null",
            ]
            .map(String::from),
        );
        flags.push(format!(
            "--time={}",
            spec.timeout_secs.div_ceil(60) + SPARE_MINUTES
        ));
        flags.extend(
            pool.partition
                .iter()
                .map(|partition| format!("--partition={partition}")),
        );
        flags.extend(
            pool.constraint
                .iter()
                .map(|constraint| format!("--constraint={constraint}")),
        );
        flags.extend((spec.gpus > 0).then(|| {
            format!(
                "--gres={}:{}",
                pool.gres.as_deref().unwrap_or("gpu"),
                spec.gpus
            )
        }));
        flags.extend(pool.options.iter().cloned());
        // The later flag wins, so a pool's options are the default for a cell that asks for nothing.
        let Resources {
            cpus, memory_mib, ..
        } = spec.resources;
        flags.extend((cpus > 0).then(|| format!("--cpus-per-task={cpus}")));
        flags.extend((memory_mib > 0).then(|| format!("--mem={memory_mib}M")));
        flags.push(format!(
            "--job-name={}{}",
            self.prefix, assignment.attempt.id
        ));
        flags
    }

    /// The token goes in the script, which other users cannot read, and not on a command line.
    fn script(&self, pool: &Pool<PoolSettings>, assignment: &Assignment) -> anyhow::Result<String> {
        let own = [
            ("WEFT_URL", self.url.clone()),
            ("WEFT_TOKEN", assignment.attempt.token.clone()),
        ];
        let given = pool
            .placement
            .env
            .iter()
            .map(|(name, value)| (name.as_str(), value.clone()));
        let mut script = String::from("#!/bin/sh\n");
        for (name, value) in pool.worker_env().into_iter().chain(given).chain(own) {
            writeln!(script, "export {name}={}", shlex::try_quote(&value)?)?;
        }
        // The shell outlives a cancellation's TERM, to remove the folder once the worker has gone.
        script += "folder=$(mktemp -d) || exit\ntrap 'rm -rf \"$folder\"' EXIT\ntrap : TERM\n";
        let (program, attempt) = (shlex::try_quote(&self.program)?, assignment.attempt.id);
        Ok(script + &format!("{program} worker --attempt {attempt} --data-dir \"$folder\"\n"))
    }
}

async fn slurm(program: &str, arguments: &[&str]) -> anyhow::Result<String> {
    let answer = tool::ask(program, arguments).await;
    let answer = answer
        .with_context(|| format!("{program} is not on PATH; run the launcher on a login node"))?;
    ensure!(answer.ok, "{}", answer.complaint());
    Ok(answer.stdout)
}

impl Cluster for Slurm {
    type Placement = PoolSettings;

    async fn pools(&self) -> anyhow::Result<Vec<Pool<PoolSettings>>> {
        Ok(self.pools.clone())
    }

    async fn submit(
        &self,
        pool: &Pool<PoolSettings>,
        assignment: &Assignment,
    ) -> anyhow::Result<()> {
        let script = tempfile::NamedTempFile::new()?;
        std::fs::write(&script, self.script(pool, assignment)?)?;
        let mut arguments = self.flags(&pool.placement, assignment);
        arguments.push(files::text(script.path()));
        slurm(
            "sbatch",
            &Vec::from_iter(arguments.iter().map(String::as_str)),
        )
        .await
        .map(drop)
    }

    async fn jobs(&self) -> anyhow::Result<HashMap<AttemptId, Native>> {
        let listing = slurm(
            "squeue",
            &[
                "--me",
                "--all",
                "--noheader",
                "--states=all",
                "--format=%j|%T|%r",
            ],
        )
        .await?;
        Ok(listing
            .lines()
            .filter_map(|line| job(line.trim().strip_prefix(&self.prefix)?))
            .collect())
    }

    async fn remove(&self, attempt: AttemptId) -> anyhow::Result<()> {
        slurm(
            "scancel",
            &["--me", &format!("--name={}{attempt}", self.prefix)],
        )
        .await
        .map(drop)
    }
}

/// Reads `ATTEMPT|STATE|REASON`.
fn job(line: &str) -> Option<(AttemptId, Native)> {
    let mut fields = line.splitn(3, '|');
    let (attempt, state, reason) = (fields.next()?.parse().ok()?, fields.next()?, fields.next()?);
    let ended = |how: &str| Native::Ended(format!("its Slurm job {how}"));
    let native = match state {
        "PENDING" if reason == "None" => Native::Queued("in Slurm's queue".to_owned()),
        "PENDING" if NEVER_STARTS.iter().any(|sign| reason.contains(sign)) => {
            Native::Stuck(format!(
                "Slurm will not start its job ({reason}); check the pool's partition and options"
            ))
        }
        "PENDING" => Native::Queued(format!("in Slurm's queue ({reason})")),
        "CONFIGURING" => Native::Queued("waiting for its Slurm node to start".to_owned()),
        "SUSPENDED" | "STOPPED" => Native::Queued("suspended by Slurm".to_owned()),
        "PREEMPTED" => ended("was pre-empted"),
        "NODE_FAIL" | "BOOT_FAIL" => ended("lost its node"),
        "CANCELLED" => ended("was cancelled"),
        "TIMEOUT" | "DEADLINE" => ended("ran out of time"),
        "OUT_OF_MEMORY" => ended("ran out of memory"),
        "COMPLETED" | "FAILED" => {
            ended("ended with no result; check that its node can run `weft` and reach the server")
        }
        _ => Native::Running,
    };
    Some((attempt, native))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_tells_queueing_from_loss() {
        let native = |line| job(line).unwrap().1;
        assert_eq!(
            native("7|PENDING|Resources"),
            Native::Queued("in Slurm's queue (Resources)".into())
        );
        assert!(matches!(
            native("7|PENDING|PartitionTimeLimit"),
            Native::Stuck(_)
        ));
        assert_eq!(native("7|COMPLETING|None"), Native::Running);
        assert_eq!(
            native("7|PREEMPTED|None"),
            Native::Ended("its Slurm job was pre-empted".into())
        );
        assert_eq!(job("other|RUNNING|None"), None);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 128, failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_line_of_any_text_is_a_job_only_with_a_number_and_two_more_fields(line in r"(7|\||PENDING|FAILED|None|(?s:.)){0,8}") {
            let fields: Vec<&str> = line.split('|').collect();
            proptest::prop_assert_eq!(job(&line).is_some(), fields.len() >= 3 && fields[0].parse::<AttemptId>().is_ok());
        }
    }
}
