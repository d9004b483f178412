//! A real server: in this process, where the test holds its clock, or as a process of its own.

use std::ffi::OsString;
use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, Once};

use secrecy::{ExposeSecret, SecretString};
use tokio::runtime::Runtime;
use weft_server::Config;

use super::{Cli, Process, Signal, cli, until, within};

static STARTED: AtomicU32 = AtomicU32::new(0);
/// The names of the threads that have panicked.
static PANICKED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A free port that stays free while its server is down for a restart. The system hands out higher ones, from 32,768.
pub(super) fn lasting_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    const PORTS: u32 = 20_000;
    // Test processes that run side by side start far apart.
    let start = std::process::id().wrapping_mul(997) % PORTS;
    let mut ports = (0..PORTS)
        .map(|_| (10_000 + (start + TRIED.fetch_add(1, Ordering::Relaxed)) % PORTS) as u16);
    ports
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

#[derive(Clone)]
pub(super) enum Launch {
    InProcess,
    AsProcess { env: Vec<(String, OsString)> },
}

/// Dropping it ends it as a crash would.
pub(crate) struct Server {
    pub url: String,
    config: Config,
    launch: Launch,
    running: Option<Running>,
}

enum Running {
    InProcess(Box<Embedded>),
    AsProcess(Process),
}

/// On a runtime of its own, so that a crash ends its every task and connection.
struct Embedded {
    server: Option<weft_server::Server>,
    runtime: Option<Runtime>,
    threads: String,
}

impl Server {
    pub(super) async fn start(config: Config, launch: Launch) -> Self {
        let mut server = Self {
            url: String::new(),
            config,
            launch,
            running: None,
        };
        server.restart().await;
        server
    }

    /// Starts it again with the same address and data, after crashing it if it still runs.
    pub(crate) async fn restart(&mut self) {
        self.crash().await;
        let (running, address) = match &self.launch {
            Launch::InProcess => Embedded::start(self.config.clone()).await,
            Launch::AsProcess { env } => spawn(&self.config, env).await,
        };
        (self.running, self.config.listen, self.url) =
            (Some(running), address, format!("http://{address}"));
    }

    /// Changes the settings that it next starts with.
    pub(crate) fn reconfigure(&mut self, change: impl FnOnce(&mut Config)) {
        change(&mut self.config);
    }

    pub(crate) async fn crash(&mut self) {
        match self.running.take() {
            Some(Running::AsProcess(process)) => process.kill(),
            Some(Running::InProcess(mut embedded)) => {
                let runtime = embedded.runtime.take();
                within(
                    "the server's threads to end",
                    tokio::task::spawn_blocking(|| drop(runtime)),
                )
                .await
                .unwrap();
            }
            None => {}
        }
    }

    /// Gracefully.
    pub(crate) async fn stop(&mut self) {
        match &mut self.running {
            Some(Running::AsProcess(process)) => {
                process.signal(Signal::SIGTERM);
                assert_eq!(process.wait().await, Some(0), "the server's exit code");
            }
            Some(Running::InProcess(embedded)) => {
                let stopping = embedded
                    .runtime
                    .as_ref()
                    .unwrap()
                    .spawn(embedded.server.take().unwrap().stop());
                within("the server to stop", stopping).await.unwrap();
            }
            None => {}
        }
        self.crash().await;
    }

    /// If it runs as one.
    pub(crate) fn process(&self) -> Option<&Process> {
        match &self.running {
            Some(Running::AsProcess(process)) => Some(process),
            _ => None,
        }
    }

    pub(super) fn settings(&self) -> (Config, Launch) {
        (self.config.clone(), self.launch.clone())
    }
}

impl Embedded {
    async fn start(config: Config) -> (Running, SocketAddr) {
        watch_for_panics();
        let threads = format!("server-{}", STARTED.fetch_add(1, Ordering::Relaxed));
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name(&threads)
            .enable_all()
            .build();
        let mut embedded = Box::new(Self {
            server: None,
            runtime: Some(runtime.unwrap()),
            threads,
        });
        let handle = embedded.runtime.as_ref().unwrap().handle().clone();
        let starting = handle
            .clone()
            .spawn_blocking(move || handle.block_on(weft_server::Server::start(config)));
        let server = within("the server", starting)
            .await
            .unwrap()
            .unwrap_or_else(|error| panic!("{error:#}"));
        let address = embedded.server.insert(server).address();
        (Running::InProcess(embedded), address)
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        let panicked = PANICKED.lock().unwrap().contains(&self.threads);
        assert!(!panicked || std::thread::panicking(), "the server panicked");
    }
}

/// Also sends the servers' logs to the output of their tests.
fn watch_for_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let filter = std::env::var("WEFT_LOG").unwrap_or_else(|_| "warn,weft=info".into());
        let _ = tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_test_writer()
            .with_ansi(false)
            .try_init();
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICKED
                .lock()
                .unwrap()
                .extend(std::thread::current().name().map(str::to_owned));
            report(panic);
        }));
    });
}

async fn spawn(config: &Config, env: &[(String, OsString)]) -> (Running, SocketAddr) {
    let process = env
        .iter()
        .fold(command(config), |command, (name, value)| {
            command.env(name, value)
        })
        .spawn();
    let address = until("the server", async || {
        process.expect_running();
        let log = process.stderr();
        let mut lines = log
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        lines.find_map(|line| line["address"].as_str()?.parse().ok())
    })
    .await;
    (Running::AsProcess(process), address)
}

fn command(config: &Config) -> Cli {
    let open = |secret: &Option<SecretString>| {
        secret
            .as_ref()
            .map(|secret| secret.expose_secret().to_owned())
    };
    let period = |period| Some(humantime::format_duration(period).to_string());
    let settings = [
        ("WEFT_LISTEN", Some(config.listen.to_string())),
        ("WEFT_PUBLIC_URL", config.public_url.clone()),
        ("WEFT_DATABASE_URL", open(&config.database_url)),
        ("WEFT_BLOB_URL", config.blob_url.clone()),
        ("WEFT_ADMIN_TOKEN", open(&config.admin_token)),
        ("WEFT_SECRET_KEY", open(&config.secret_key)),
        ("WEFT_LEASE", period(config.lease)),
        ("WEFT_NO_RUNNER_TIMEOUT", period(config.no_runner_timeout)),
        ("WEFT_RECONCILE", period(config.reconcile)),
        ("WEFT_GITHUB_API_URL", config.github.api_url.clone()),
        ("WEFT_WEBHOOK_SECRET", open(&config.github.webhook_secret)),
        ("WEFT_GITHUB_TOKEN", open(&config.github.token)),
        (
            "WEFT_GITHUB_APP_ID",
            config.github.app_id.map(|id| id.to_string()),
        ),
        ("WEFT_GITHUB_APP_KEY", open(&config.github.app_key)),
    ];
    let server = cli("server --log-format json").env("WEFT_DATA_DIR", &config.data_dir);
    settings
        .into_iter()
        .fold(server, |server, (name, value)| match value {
            Some(value) => server.env(name, value),
            None => server,
        })
}
