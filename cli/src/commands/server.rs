//! `weft server`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use humantime::parse_duration;
use secrecy::ExposeSecret;
use weft_server::{Config, Server};

use crate::exit::{Exit, Failure};
use crate::logging::Logging;
use crate::output;
use crate::platform::Interrupts;
use crate::settings::{self, secret};
use crate::values::{address, size, web_address};

/// Run a server: webhooks, scheduling, the API and the dashboard
#[derive(clap::Args)]
#[command(after_help = "\
Secrets come from these variables, or from the file that NAME_FILE names:
  WEFT_DATABASE_URL          postgres://USER:PASSWORD@HOST/DATABASE [default: a private Postgres]
  WEFT_DATABASE_DIRECT_URL   the same database, where the first URL names a transaction pooler
  WEFT_ADMIN_TOKEN           [default: made at the first start, and shown once]
  WEFT_SECRET_KEY            encrypts stored secrets [default: a file in the data folder]
  WEFT_WEBHOOK_SECRET        what GitHub signs webhooks with
  WEFT_GITHUB_TOKEN          for GitHub without an App
  WEFT_GITHUB_APP_KEY        the private key of --github-app-id
  WEFT_GITHUB_CLIENT_SECRET  with --github-client-id, lets people sign in through that App

Example:
  weft server --listen 0.0.0.0:8080 --public-url https://weft.example.com --data-dir /var/lib/weft")]
pub(crate) struct Args {
    /// The address to listen on
    #[arg(long, env = "WEFT_LISTEN", value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// The folder for mirrors, logs, artifacts and the private Postgres [default: ~/.local/share/weft/server]
    #[arg(long, env = "WEFT_DATA_DIR", value_name = "FOLDER")]
    data_dir: Option<PathBuf>,
    /// The address in links [default: the one listened on]
    #[arg(long, env = "WEFT_PUBLIC_URL", value_name = "URL", value_parser = web_address)]
    public_url: Option<String>,
    /// Keep logs and artifacts in S3, as the AWS_ variables say [default: in the data folder]
    #[arg(long, env = "WEFT_BLOB_URL", value_name = "s3://BUCKET/PREFIX")]
    blob_url: Option<String>,
    /// The most connections to keep open to the database
    #[arg(
        long,
        env = "WEFT_DATABASE_CONNECTIONS",
        value_name = "N",
        default_value_t = 16
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=1000))]
    database_connections: u32,
    /// How long a worker may be silent before its cells run elsewhere
    #[arg(long, env = "WEFT_LEASE", value_name = "TIME", default_value = "60s", value_parser = parse_duration)]
    lease: Duration,
    /// How long a cell waits while no runner that could take it is online
    #[arg(long, env = "WEFT_NO_RUNNER_TIMEOUT", value_name = "TIME", default_value = "15m", value_parser = parse_duration)]
    no_runner_timeout: Duration,
    /// How often to look for pushes and pull requests whose webhooks never came
    #[arg(long, env = "WEFT_RECONCILE", value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    reconcile: Duration,
    /// How long to keep logs and artifacts; logs of release branches stay
    #[arg(long, env = "WEFT_KEEP_LOGS", value_name = "TIME", default_value = "30d", value_parser = parse_duration)]
    keep_logs: Duration,
    /// How long to keep passed and skipped tests; those of release branches stay
    #[arg(long, env = "WEFT_KEEP_TESTS", value_name = "TIME", default_value = "180d", value_parser = parse_duration)]
    keep_tests: Duration,
    /// The largest cache to keep in the blob store; 0 leaves caches on their runners
    #[arg(long, env = "WEFT_CACHE_SIZE", value_name = "SIZE", default_value = "10GiB", value_parser = size)]
    cache_size: u64,
    /// The most that one repository's caches may take in the blob store
    #[arg(long, env = "WEFT_CACHE_QUOTA", value_name = "SIZE", default_value = "100GiB", value_parser = size)]
    cache_quota: u64,
    /// The API of a GitHub Enterprise Server, such as https://github.example.com/api/v3
    #[arg(long, env = "WEFT_GITHUB_API_URL", value_name = "URL", value_parser = web_address)]
    github_api_url: Option<String>,
    /// The GitHub App to act as
    #[arg(long, env = "WEFT_GITHUB_APP_ID", value_name = "ID")]
    github_app_id: Option<u64>,
    /// That App's client id
    #[arg(long, env = "WEFT_GITHUB_CLIENT_ID", value_name = "ID")]
    github_client_id: Option<String>,
    #[command(flatten)]
    logging: Logging,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let config = configure(&args)?;
    args.logging.start();
    raise_open_files_limit();
    let mut interrupts = Interrupts::listen()?;
    let server = tokio::select! {
        server = Server::start(config) => server?,
        () = interrupts.next() => return Ok(Exit::Yes),
    };
    tracing::info!(address = %server.address(), "Weft is serving {}", server.url());
    if let Some(token) = server.made_admin_token() {
        let (token, url) = (token.expose_secret(), server.url());
        output::line(format_args!(
            "The admin token, shown only this once: {token}\nUse it with `weft login {url}`."
        ))?;
    }
    interrupts.next().await;
    tracing::info!("stopping; running jobs carry on");
    tokio::select! {
        () = server.stop() => {}
        () = interrupts.next() => tracing::warn!("stopping at once"),
    }
    Ok(Exit::Yes)
}

fn configure(args: &Args) -> Result<Config, Failure> {
    let mut config = Config::new(
        args.data_dir
            .clone()
            .map_or_else(|| settings::data_home("server"), Ok)?,
    );
    config.listen = args.listen;
    config.public_url = args.public_url.clone();
    config.blob_url = args.blob_url.clone();
    config.database_url = secret("WEFT_DATABASE_URL")?;
    config.database_direct_url = secret("WEFT_DATABASE_DIRECT_URL")?;
    config.database_connections = args.database_connections;
    config.admin_token = secret("WEFT_ADMIN_TOKEN")?;
    config.secret_key = secret("WEFT_SECRET_KEY")?;
    config.lease = args.lease;
    config.no_runner_timeout = args.no_runner_timeout;
    config.reconcile = args.reconcile;
    config.keep_logs = args.keep_logs;
    config.keep_tests = args.keep_tests;
    config.cache_size = args.cache_size;
    config.cache_quota = args.cache_quota;
    config.github.api_url = args.github_api_url.clone();
    config.github.webhook_secret = secret("WEFT_WEBHOOK_SECRET")?;
    config.github.token = secret("WEFT_GITHUB_TOKEN")?;
    config.github.app_id = args.github_app_id;
    config.github.app_key = secret("WEFT_GITHUB_APP_KEY")?;
    config.github.client_id = args.github_client_id.clone();
    config.github.client_secret = secret("WEFT_GITHUB_CLIENT_SECRET")?;
    config.check().map_err(Failure::usage)?;
    Ok(config)
}

/// Each runner holds connections open, and the usual soft limit is 1,024.
fn raise_open_files_limit() {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};

    const ENOUGH: u64 = 65_536;
    let raise =
        |(soft, hard): (u64, u64)| setrlimit(RLIMIT_NOFILE, soft.max(hard.min(ENOUGH)), hard);
    if let Err(error) = getrlimit(RLIMIT_NOFILE).and_then(raise) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}
