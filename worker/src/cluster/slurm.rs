//! Slurm, through `sbatch`, `squeue` and `scancel`.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use weft_pipelines::Resources;
use weft_protocol::{AttemptId, Engine};

use super::pool::Pool;
use super::settings::{InvalidPools, PoolSettings, Settings};
use super::{Cluster, Native, Order};
use crate::{files, tool};

/// Beyond the job's timeout, for the checkout and the uploads.
const SPARE_MINUTES: u64 = 30;
/// Slurm's manual asks programs to call `squeue` as little as they can. This is a third of the default lease, so that a
/// lost job still gets Slurm's reason.
const POLL_EVERY: Duration = Duration::from_secs(20);
/// The wait doubles while the controller fails, up to this.
const LONGEST_BACKOFF: Duration = Duration::from_secs(5 * 60);
/// Parts of the reasons for which Slurm keeps a job in its queue that no wait will let start, from its list of job reason
/// codes. A partition that refuses an account, a group or a QOS says so in a sentence.
const NEVER_STARTS: [&str; 15] = [
    "PartitionTimeLimit",
    "PartitionNodeLimit",
    "PartitionConfig",
    "BadConstraints",
    "PerJob",
    "PerNode",
    "QOSMin",
    "MaxMemPerLimit",
    "InvalidAccount",
    "InvalidQOS",
    "NotAllowed",
    "DependencyNeverSatisfied",
    "JobHoldMaxRequeue",
    "permitted to use this partition",
    "launch failed",
];
/// Runs `weft` with the script's arguments, in a folder that is removed whatever ends it, short of KILL.
///
/// By default Slurm sends TERM to this shell alone, and a shell runs no trap while a command is in the foreground. So
/// `weft` runs in the background, and is passed the signal.
const SUPERVISION: &str = r#"stopped= worker= folder=
trap 'stopped=1; [ -z "$worker" ] || kill -TERM "$worker"' TERM
trap 'trap "" TERM; [ -z "$folder" ] || { chmod -R u+rwX "$folder"; rm -rf "$folder"; }' EXIT
folder=$(mktemp -d) || exit
"$@" --data-dir "$folder" &
worker=$!
[ -z "$stopped" ] || kill -TERM "$worker"
while kill -0 "$worker" 2>/dev/null; do wait "$worker"; done
"#;

pub(super) struct Slurm {
    pools: Vec<Pool<PoolSettings>>,
    prefix: String,
    program: String,
    poll_every: Duration,
}

impl Slurm {
    pub(super) fn new(settings: Settings, prefix: &str) -> anyhow::Result<Self> {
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
            prefix: format!("{prefix}-"),
            poll_every: settings.poll_every.unwrap_or(POLL_EVERY),
            program,
        })
    }

    fn flags(&self, pool: &PoolSettings, order: &Order) -> Vec<String> {
        let spec = &order.spec;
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
        flags.push(format!("--job-name={}{}", self.prefix, order.id));
        flags
    }

    /// The token goes in the script, which other users cannot read, and not on a command line.
    fn script(
        &self,
        pool: &Pool<PoolSettings>,
        order: &Order,
        flags: &[String],
    ) -> anyhow::Result<String> {
        let own = [
            ("WEFT_URL", order.url.clone()),
            ("WEFT_TOKEN", order.token.clone()),
            (
                "WEFT_CLUSTER_TIME_LIMIT",
                time_limit_secs(flags).map(|it| it.to_string()),
            ),
        ];
        let own = own
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        let given = pool
            .placement
            .env
            .iter()
            .map(|(name, value)| (name.as_str(), value.clone()));
        let mut script = String::from("#!/bin/sh\n");
        for (name, value) in pool.worker_env().into_iter().chain(given).chain(own) {
            writeln!(script, "export {name}={}", shlex::try_quote(&value)?)?;
        }
        let command = [&self.program].into_iter().chain(&order.arguments);
        writeln!(
            script,
            "set -- {}",
            shlex::try_join(command.map(String::as_str))?
        )?;
        Ok(script + SUPERVISION)
    }
}

/// The limit that the last `--time` among `sbatch`'s flags sets, if it sets one.
fn time_limit_secs(flags: &[String]) -> Option<u64> {
    let value = flags
        .iter()
        .enumerate()
        .rev()
        .find_map(|(at, flag)| match flag.as_str() {
            "--time" | "-t" => flags.get(at + 1).map(String::as_str),
            _ => flag.strip_prefix("--time=").or(flag.strip_prefix("-t")),
        })?;
    let (days, clock) = match value.trim().split_once('-') {
        Some((days, clock)) => (Some(days.parse::<u32>().ok()?), clock),
        None => (None, value.trim()),
    };
    let parts = clock.split(':').map(|part| part.parse::<u32>().ok());
    let parts = parts.collect::<Option<Vec<_>>>()?;
    // Without days, one or two numbers start with minutes.
    let units: &[u64] = if days.is_none() && parts.len() < 3 {
        &[60, 1]
    } else {
        &[3600, 60, 1]
    };
    let of_clock: u64 = parts
        .iter()
        .zip(units)
        .map(|(part, unit)| u64::from(*part) * unit)
        .sum();
    let limit = u64::from(days.unwrap_or(0)) * 86_400 + of_clock;
    // Slurm counts whole minutes.
    (limit > 0).then(|| limit.next_multiple_of(60))
}

/// Whether a variable of the account would hide jobs from `squeue` or `scancel`, or make `sbatch` wait or start several.
fn disturbs_commands(name: &str) -> bool {
    name.starts_with("SQUEUE_")
        || name.starts_with("SCANCEL_")
        || ["SBATCH_WAIT", "SBATCH_ARRAY_INX"].contains(&name)
}

fn wait_between_listings(usual: Duration, failures: u32) -> Duration {
    let longer = usual.saturating_mul(2_u32.saturating_pow(failures));
    longer.min(LONGEST_BACKOFF.max(usual))
}

async fn slurm(program: &str, arguments: &[&str]) -> anyhow::Result<String> {
    let env = tool::public_env().filter(|(name, _)| !disturbs_commands(name));
    let answer = tool::ask_with(env.collect(), program, arguments).await;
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

    async fn submit(&self, pool: &Pool<PoolSettings>, order: &Order) -> anyhow::Result<()> {
        let script = tempfile::NamedTempFile::new()?;
        let mut arguments = self.flags(&pool.placement, order);
        std::fs::write(&script, self.script(pool, order, &arguments)?)?;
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

    async fn until_next_listing(&self, failures: u32) {
        tokio::time::sleep(wait_between_listings(self.poll_every, failures)).await;
    }

    fn report_path(&self, shared: &Path, job: AttemptId) -> PathBuf {
        shared.join(format!("{}{job}.json", self.prefix))
    }

    fn report(&self, shared: &Path, job: AttemptId) -> Option<String> {
        std::fs::read_to_string(self.report_path(shared, job)).ok()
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
        "PENDING" if reason == "None" => Native::queued("in Slurm's queue"),
        "PENDING"
            if NEVER_STARTS
                .iter()
                .any(|sign| reason.replace('_', " ").contains(sign)) =>
        {
            Native::stuck(format!(
                "Slurm will not start its job ({reason}); check the pool's partition and options"
            ))
        }
        "PENDING" => Native::queued(format!("in Slurm's queue ({reason})")),
        "CONFIGURING" => Native::queued("waiting for its Slurm node to start"),
        "SUSPENDED" | "STOPPED" => Native::queued("suspended by Slurm"),
        "PREEMPTED" => ended("was pre-empted"),
        "NODE_FAIL" | "BOOT_FAIL" => ended("lost its node"),
        "CANCELLED" => ended("was cancelled"),
        "TIMEOUT" | "DEADLINE" => ended("ran out of time"),
        "OUT_OF_MEMORY" => {
            Native::Failed("its Slurm job ran out of memory; ask for more with `memory`".to_owned())
        }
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
            Native::queued("in Slurm's queue (Resources)")
        );
        assert!(matches!(
            native("7|PENDING|PartitionTimeLimit"),
            Native::Waiting(crate::cluster::Wait::Mending, _)
        ));
        assert_eq!(native("7|COMPLETING|None"), Native::Running);
        assert_eq!(
            native("7|PREEMPTED|None"),
            Native::Ended("its Slurm job was pre-empted".into())
        );
        assert_eq!(job("other|RUNNING|None"), None);
    }

    #[test]
    fn a_limit_on_one_job_never_lets_it_start_and_a_shared_one_may() {
        let is_stuck = |reason: &str| {
            let native = job(&format!("7|PENDING|{reason}")).unwrap().1;
            matches!(native, Native::Waiting(crate::cluster::Wait::Mending, why) if why.contains(reason))
        };
        let never = "QOSMinGRES QOSMaxGRESPerNode MaxMemPerLimit InvalidAccount InvalidQOS QOSNotAllowed AccountNotAllowed \
            Job's_QOS_not_permitted_to_use_this_partition_(gpu_allows_a_not_b)";
        assert!(never.split(' ').all(is_stuck));
        let later = "Priority QOSMaxGRESPerUser AssocGrpGRES MaxGRESPerAccount QOSMaxJobsPerUserLimit PartitionDown";
        assert!(!later.split(' ').any(is_stuck));
    }

    #[test]
    fn the_last_time_limit_counts_in_any_of_slurms_forms() {
        for (flags, seconds) in [
            ("--time=90", Some(5400)),
            ("--time=90 --time-min=1 --time 2:30", Some(180)),
            ("--time=90 -t1:00:05", Some(3660)),
            ("-t 2-1", Some(176_400)),
            ("--time=0-0:10", Some(600)),
            ("--time=90 --time=UNLIMITED", None),
            ("--time=0", None),
        ] {
            let flags = Vec::from_iter(flags.split(' ').map(String::from));
            assert_eq!(time_limit_secs(&flags), seconds, "{flags:?}");
        }
    }

    #[test]
    fn a_failing_controller_is_asked_ever_more_rarely() {
        let waits = [0, 1, 2, 9, u32::MAX]
            .map(|failures| wait_between_listings(POLL_EVERY, failures).as_secs());
        assert_eq!(waits, [20, 40, 80, 300, 300]);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 128, failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_time_limit_of_any_text_is_none_or_some_time(value in r"([0-9]{1,11}|:|-|(?s:.)){0,7}") {
            proptest::prop_assert_ne!(time_limit_secs(&[format!("--time={value}")]), Some(0));
        }

        #[test]
        fn a_line_of_any_text_is_a_job_only_with_a_number_and_two_more_fields(line in r"(7|\||PENDING|FAILED|None|(?s:.)){0,8}") {
            let fields: Vec<&str> = line.split('|').collect();
            proptest::prop_assert_eq!(job(&line).is_some(), fields.len() >= 3 && fields[0].parse::<AttemptId>().is_ok());
        }
    }
}
