//! Real processes on loopback, which end with the benchmark.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use aws_lc_rs::hmac;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use weft_demo::github::{self, GitHub};
use weft_protocol::{AddRepo, Client, CreateToken, Role, RunId, RunStatus, StartRun};
use weft_server::{Durability, PrivatePostgres};

const ADMIN_TOKEN: &str = "admin-token-for-the-benchmark-0123456789";
const REPO: &str = "acme/kernels";
const DEADLINE: Duration = Duration::from_secs(600);

pub(crate) async fn until(what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !holds().await? {
        ensure!(start.elapsed() < DEADLINE, "waited too long for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

pub(crate) fn percentile(samples: &mut [f64], percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent).div_ceil(100).max(1) - 1]
}

pub(crate) fn elapsed_ms(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}

pub(crate) fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?
        .local_addr()?
        .port())
}

pub(crate) fn spawn(command: &mut Command, log: &Path) -> Result<Child> {
    let log = File::create(log)?;
    let started = command
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .kill_on_drop(true)
        .spawn();
    started.with_context(|| format!("cannot start {:?}", command.as_std().get_program()))
}

pub(crate) struct Postgres {
    cluster: PrivatePostgres,
    _folder: TempDir,
}

impl Postgres {
    pub(crate) async fn start() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self {
            cluster: PrivatePostgres::start(folder.path(), Durability::Durable).await?,
            _folder: folder,
        })
    }

    /// The URL of a new, empty database.
    pub(crate) async fn database(&self) -> Result<String> {
        let name = format!("bench_{}", fastrand::u32(..));
        let mut connection = PgConnection::connect(&self.cluster.url()).await?;
        sqlx::raw_sql(AssertSqlSafe(format!("create database {name}")))
            .execute(&mut connection)
            .await?;
        // So that no part pays for the writes of the one before.
        sqlx::raw_sql("checkpoint").execute(&mut connection).await?;
        Ok(format!("{}&dbname={name}", self.cluster.url()))
    }

    pub(crate) async fn stop(self) {
        self.cluster.stop().await;
    }
}

pub(crate) struct Weft {
    workers: Vec<Child>,
    server: Child,
    http: reqwest::Client,
    pub url: String,
    pub client: Client,
    pub github: GitHub,
    pub repo: github::Repo,
    pub folder: TempDir,
}

impl Weft {
    /// `$OUT` in the pipeline stands for [`Self::folder`].
    pub(crate) async fn start(postgres: &Postgres, pipeline: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        std::fs::create_dir(folder.path().join("github"))?;
        let github = GitHub::start(&folder.path().join("github")).await?;
        let pipeline = pipeline.replace("$OUT", &folder.path().to_string_lossy());
        let repo = github
            .create_repo(REPO, &[(".weft.yml", &pipeline)])
            .await?;
        let address = format!("127.0.0.1:{}", free_port()?);
        let mut server = Command::new(program());
        server.args([
            "server",
            "--listen",
            &address,
            "--no-runner-timeout",
            "1h",
            "--data-dir",
        ]);
        server.arg(folder.path().join("server")).envs([
            ("WEFT_DATABASE_URL", postgres.database().await?.as_str()),
            ("WEFT_ADMIN_TOKEN", ADMIN_TOKEN),
            ("WEFT_GITHUB_API_URL", &github.api_url()),
            ("WEFT_GITHUB_TOKEN", github::TOKEN),
            ("WEFT_WEBHOOK_SECRET", github::WEBHOOK_SECRET),
        ]);
        let server = spawn(&mut server, &folder.path().join("server.log"))?;
        let url = format!("http://{address}");
        // Events are sent by `announce`, which is timed.
        github.send_webhooks_to(&format!("{url}/webhooks/github"));
        github.faults(|faults| faults.drop_deliveries = true);
        let client = Client::new(&url, ADMIN_TOKEN.into())?;
        until("the server", async || Ok(client.identity().await.is_ok())).await?;
        client.add_repo(&AddRepo::new(parse(REPO)?)).await?;
        let http = reqwest::Client::builder().no_proxy().build()?;
        Ok(Self {
            workers: Vec::new(),
            server,
            http,
            url,
            client,
            github,
            repo,
            folder,
        })
    }

    pub(crate) async fn worker_token(&self) -> Result<String> {
        Ok(self
            .client
            .create_token(&CreateToken {
                role: Role::Worker,
                name: None,
                forks: false,
            })
            .await?
            .token)
    }

    /// With one slot, and its name as a tag.
    pub(crate) async fn worker(&mut self, name: &str) -> Result<()> {
        let mut worker = Command::new(program());
        worker.args([
            "worker",
            "--slots",
            "1",
            "--name",
            name,
            "--tag",
            name,
            "--data-dir",
        ]);
        worker
            .arg(self.folder.path().join(name))
            .env("WEFT_URL", &self.url)
            .env("WEFT_TOKEN", self.worker_token().await?);
        self.workers.push(spawn(
            &mut worker,
            &self.folder.path().join(format!("{name}.log")),
        )?);
        until("a worker", async || {
            Ok(self
                .client
                .runners()
                .await?
                .iter()
                .any(|runner| runner.name == name))
        })
        .await
    }

    pub(crate) async fn start_run(&self, branch: &str) -> Result<RunId> {
        Ok(self
            .client
            .start_run(&StartRun::new(parse(REPO)?, branch))
            .await?
            .id)
    }

    pub(crate) async fn passed(&self, run: RunId) -> Result<()> {
        until("a run", async || {
            let run = self.client.run_summary(run, 30).await?;
            ensure!(
                matches!(run.status, RunStatus::Running | RunStatus::Passed),
                "{}",
                run.summary
            );
            Ok(run.status == RunStatus::Passed)
        })
        .await
    }

    /// Sends the webhook of the pull request that was opened last, as a new delivery.
    pub(crate) async fn announce(&self) -> Result<()> {
        let (_, payload) = self
            .github
            .deliveries()
            .into_iter()
            .rfind(|(event, _)| *event == "pull_request")
            .context("no event")?;
        let body = payload.to_string();
        let signature = hmac::sign(
            &hmac::Key::new(hmac::HMAC_SHA256, github::WEBHOOK_SECRET.as_bytes()),
            body.as_bytes(),
        );
        let request = self.http.post(format!("{}/webhooks/github", self.url));
        let request = request
            .header("content-type", "application/json")
            .header("x-github-event", "pull_request")
            .header("x-github-delivery", fastrand::u64(..).to_string())
            .header(
                "x-hub-signature-256",
                format!("sha256={}", hex::encode(signature)),
            );
        request.body(body).send().await?.error_for_status()?;
        Ok(())
    }

    fn server_file(&self, name: &str) -> Result<String> {
        let server = self.server.id().context("the server exited")?;
        Ok(std::fs::read_to_string(format!("/proc/{server}/{name}"))?)
    }

    /// How long the server's threads have run, in its own code and in the kernel.
    pub(crate) fn cpu_time(&self) -> Result<Duration> {
        const TICK: Duration = Duration::from_millis(10);
        let stat = self.server_file("stat")?;
        let user_and_system = stat.split_whitespace().skip(13).take(2);
        Ok(TICK
            * user_and_system
                .map(str::parse::<u32>)
                .sum::<Result<u32, _>>()?)
    }

    /// `VmRSS` is the server's resident memory now, and `VmHWM` its peak.
    pub(crate) fn memory_mb(&self, field: &str) -> Result<f64> {
        let status = self.server_file("status")?;
        let line = status
            .lines()
            .find(|line| line.starts_with(field))
            .context("no such field")?;
        Ok(line
            .split_whitespace()
            .nth(1)
            .context("no figure")?
            .parse::<f64>()?
            * 1024.0
            / 1e6)
    }
}

fn program() -> PathBuf {
    std::env::var_os("WEFT_BIN").map_or_else(|| env!("CARGO_BIN_EXE_weft").into(), PathBuf::from)
}

fn parse<T: std::str::FromStr<Err = String>>(text: &str) -> Result<T> {
    text.parse().map_err(anyhow::Error::msg)
}
