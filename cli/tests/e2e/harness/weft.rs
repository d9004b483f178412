//! A whole Weft: a server, its database, a GitHub with one repository, and the workers that a story starts.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Mutex;

use tempfile::TempDir;
use weft_demo::github::{self, GitHub, NewPull};
use weft_protocol::{AddRepo, Client, CreateToken, Role, RunnerState, Sha};
use weft_server::{Clock, Config};

use super::database::Database;
use super::server::{Launch, Server};
use super::{Cli, Files, Process, cli, scratch, until};

pub(crate) const ADMIN_TOKEN: &str = "admin-token-for-tests-0123456789";
pub(crate) const REPO: &str = "acme/kernels";

pub(crate) struct Weft {
    workers: Mutex<Vec<Process>>,
    pub server: Server,
    pub url: String,
    /// With the admin's token.
    pub client: Client,
    /// Of a server in this process.
    pub clock: Clock,
    pub github: GitHub,
    pub repo: github::Repo,
    pub database: Database,
    /// Where jobs leave marks and wait for the test. `$OUT` in a committed file stands for it.
    pub out: PathBuf,
    pub home: PathBuf,
    _folder: TempDir,
}

type Change = Box<dyn FnOnce(&mut Config)>;

#[must_use]
pub(crate) struct Builder {
    files: Vec<(String, String)>,
    changes: Vec<Change>,
    launch: Launch,
    cuttable: bool,
    access: Access,
    enterprise: bool,
}

/// How the server reaches GitHub.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Token,
    App,
    /// The story sets that up.
    Nothing,
}

impl Builder {
    pub(crate) fn file(mut self, path: &str, text: &str) -> Self {
        self.files.push((path.to_owned(), text.to_owned()));
        self
    }

    pub(crate) fn config(mut self, change: impl FnOnce(&mut Config) + 'static) -> Self {
        self.changes.push(Box::new(change));
        self
    }

    /// Runs the real `weft server`, which goes by the system's clock.
    #[expect(clippy::wrong_self_convention, reason = "it reads as a builder's step")]
    pub(crate) fn as_process(self) -> Self {
        match self.launch {
            Launch::InProcess => Self {
                launch: Launch::AsProcess { env: Vec::new() },
                ..self
            },
            Launch::AsProcess { .. } => self,
        }
    }

    /// Sets a variable of the server, which then runs as a process.
    pub(crate) fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut builder = self.as_process();
        if let Launch::AsProcess { env } = &mut builder.launch {
            env.push((name.to_owned(), value.as_ref().to_owned()));
        }
        builder
    }

    /// Puts a proxy before the database, for `weft.database.cut()` and `silence()`.
    pub(crate) fn cuttable(self) -> Self {
        Self {
            cuttable: true,
            ..self
        }
    }

    pub(crate) fn access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    /// Makes GitHub an Enterprise Server.
    pub(crate) fn enterprise(self) -> Self {
        Self {
            enterprise: true,
            ..self
        }
    }

    pub(crate) async fn start(self) -> Weft {
        let (access, weft) = (self.access, self.start_empty().await);
        if access == Access::App {
            weft.repo.install().await.unwrap();
            weft.settle().await;
            return weft;
        }
        let repo = AddRepo::new(REPO.parse().unwrap());
        weft.client.add_repo(&repo).await.unwrap();
        weft
    }

    /// Leaves the repository for the story to add.
    pub(crate) async fn start_empty(self) -> Weft {
        // An error only means that another test has chosen already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let folder = scratch();
        let (home, out) = (folder.path().to_owned(), folder.path().join("out"));
        std::fs::create_dir(&out).unwrap();
        std::fs::set_permissions(&out, std::fs::Permissions::from_mode(0o777)).unwrap();
        std::fs::create_dir(home.join("github")).unwrap();
        let dir = home.join("github");
        let github = if self.enterprise {
            GitHub::start_enterprise(&dir).await
        } else {
            GitHub::start(&dir).await
        };
        let github = github.unwrap();
        let repo = github
            .create_repo(REPO, &borrowed(&with_out(&out, &borrowed(&self.files))))
            .await
            .unwrap();
        let database = Database::create(self.cuttable).await;

        let mut config = Config::new(home.join("server"));
        config.listen.set_port(super::server::lasting_port());
        config.database_url = Some(database.url().into());
        config.admin_token = Some(ADMIN_TOKEN.into());
        config.secret_key = Some("0123456789abcdef".repeat(4).into());
        config.github.api_url = Some(github.api_url());
        let keys = &mut config.github;
        match self.access {
            Access::Token => {
                (keys.token, keys.webhook_secret) = (
                    Some(github::TOKEN.into()),
                    Some(github::WEBHOOK_SECRET.into()),
                )
            }
            Access::App => {
                let app = github.register_app();
                (keys.app_id, keys.app_key) = (Some(app.id), Some(app.key.into()));
                (keys.client_id, keys.client_secret) =
                    (Some(app.client_id), Some(app.client_secret.into()));
                keys.webhook_secret = Some(app.webhook_secret.into());
            }
            Access::Nothing => {}
        }
        self.changes
            .into_iter()
            .for_each(|change| change(&mut config));
        let clock = config.clock.clone();
        let server = Server::start(config, self.launch).await;
        let url = server.url.clone();
        if self.access != Access::Nothing {
            github.send_webhooks_to(&format!("{url}/webhooks/github"));
        }
        let client = Client::new(&url, ADMIN_TOKEN.into()).unwrap();
        Weft {
            workers: Mutex::default(),
            server,
            url,
            client,
            clock,
            github,
            repo,
            database,
            out,
            home,
            _folder: folder,
        }
    }
}

impl Weft {
    pub(crate) fn with(pipeline: &str) -> Builder {
        let builder = Builder {
            files: Vec::new(),
            changes: Vec::new(),
            launch: Launch::InProcess,
            cuttable: false,
            access: Access::Token,
            enterprise: false,
        };
        builder.file(".weft.yml", pipeline)
    }

    pub(crate) async fn start(pipeline: &str) -> Self {
        Self::with(pipeline).start().await
    }

    pub(crate) async fn crash(&mut self) {
        self.server.crash().await;
    }

    pub(crate) async fn stop(&mut self) {
        self.server.stop().await;
    }

    pub(crate) async fn restart(&mut self) {
        self.server.restart().await;
    }

    /// One more on the same database and clock, with its own mirrors. Both keep blobs in the same place.
    pub(crate) async fn another_server(&self) -> Server {
        let (mut config, launch) = self.server.settings();
        let data_dir = tempfile::tempdir_in(&self.home).unwrap().keep();
        std::os::unix::fs::symlink(config.data_dir.join("blobs"), data_dir.join("blobs")).unwrap();
        config.data_dir = data_dir;
        config.listen.set_port(super::server::lasting_port());
        Server::start(config, launch).await
    }

    /// A command with the admin's token, about the one repository.
    pub(crate) fn cli(&self, arguments: &str) -> Cli {
        cli(arguments)
            .dir(&self.home)
            .env("WEFT_URL", &self.url)
            .token(ADMIN_TOKEN)
            .env("WEFT_REPO", REPO)
    }

    /// It sends no token, and follows no redirect.
    pub(crate) fn http(&self) -> reqwest::Client {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none());
        client
            .timeout(std::time::Duration::from_secs(120))
            .build()
            .unwrap()
    }

    pub(crate) async fn token(&self, role: Role) -> String {
        self.client
            .create_token(&CreateToken {
                role,
                name: None,
                forks: false,
            })
            .await
            .unwrap()
            .token
    }

    /// Starts `weft worker FLAGS`, and returns once it is online. It runs until the story ends.
    pub(crate) async fn worker(&self, name: &str, flags: &str) -> Process {
        self.online(name, self.worker_command(name, flags).await)
            .await
    }

    /// A worker that may run the code of forks.
    pub(crate) async fn fork_worker(&self, name: &str, flags: &str) -> Process {
        let token = self
            .client
            .create_token(&CreateToken {
                role: Role::Worker,
                name: None,
                forks: true,
            })
            .await;
        self.online(
            name,
            self.worker_command(name, flags)
                .await
                .token(token.unwrap().token),
        )
        .await
    }

    /// For a story to change, and hand to [`Self::online`].
    pub(crate) async fn worker_command(&self, name: &str, flags: &str) -> Cli {
        let worker = self
            .cli(&format!("worker --name {name} {flags}"))
            .token(self.token(Role::Worker).await);
        worker
            .arg("--data-dir")
            .arg(self.home.join("workers").join(name))
    }

    pub(crate) async fn online(&self, name: &str, command: Cli) -> Process {
        let worker = command.spawn();
        self.workers.lock().unwrap().push(worker.clone());
        until(&format!("the runner {name}"), async || {
            worker.expect_running();
            let runners = self.client.runners().await.unwrap();
            runners
                .iter()
                .any(|runner| runner.name == name && runner.state != RunnerState::Offline)
        })
        .await;
        worker
    }

    /// Pushes to a pull request, opening it if `number` is the next one. Gives its head.
    pub(crate) async fn push(&self, number: i64, files: Files<'_>) -> Sha {
        if self.repo.pulls().iter().any(|pull| pull.number() == number) {
            let head = self
                .repo
                .pull(number)
                .push("Change", &borrowed(&with_out(&self.out, files)))
                .await;
            return head.unwrap().parse().unwrap();
        }
        let pull = self
            .open(
                NewPull {
                    title: "Change",
                    ..NewPull::default()
                },
                files,
            )
            .await;
        assert_eq!(
            pull.number(),
            number,
            "GitHub numbers pull requests in order"
        );
        pull.head().parse().unwrap()
    }

    pub(crate) async fn open(&self, pull: NewPull<'_>, files: Files<'_>) -> github::Pull {
        self.repo
            .open(pull, &borrowed(&with_out(&self.out, files)))
            .await
            .unwrap()
    }

    /// Pushes to a branch. A new one starts from `main`.
    pub(crate) async fn commit(&self, branch: &str, files: Files<'_>) -> Sha {
        self.repo
            .push(branch, "Change", &borrowed(&with_out(&self.out, files)))
            .await
            .unwrap()
            .parse()
            .unwrap()
    }

    /// Makes `$OUT/NAME`, which a job may be waiting for.
    pub(crate) fn release(&self, name: &str) {
        std::fs::write(self.out.join(name), "").unwrap();
    }

    /// The lines that jobs have written to `$OUT/NAME`.
    pub(crate) fn marks(&self, name: &str) -> Vec<String> {
        std::fs::read_to_string(self.out.join(name))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// Waits until the server has acted on all that it was told. After this, what has not happened will not.
    pub(crate) async fn settle(&self) {
        let mut database = self.database.connect().await;
        until("the server's tasks", async || {
            let busy = sqlx::query_scalar(
                "select exists (select from tasks where holder is not null or due_at <= $1)",
            );
            let busy: bool = busy
                .bind(self.clock.now())
                .fetch_one(&mut database)
                .await
                .unwrap();
            !busy
        })
        .await;
    }
}

fn with_out(out: &std::path::Path, files: Files) -> Vec<(String, String)> {
    files
        .iter()
        .map(|(path, text)| {
            (
                path.to_string(),
                text.replace("$OUT", out.to_str().unwrap()),
            )
        })
        .collect()
}

fn borrowed(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect()
}
