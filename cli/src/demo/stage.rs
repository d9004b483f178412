//! The real server and workers, beside a stand-in GitHub, all in one temporary folder.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;
use tokio::task::JoinSet;
use weft_demo::github::{self, GitHub};
use weft_demo::sample;
use weft_pipelines::Vendor;
use weft_protocol::{AddRepo, Client, CreateToken, RepoName, Role};
use weft_server::Server;
use weft_worker::Stop;

use super::Compilers;
use super::compilers::Compiler;

const REPO: &str = "acme/kernels";
const NVIDIA_GPUS: [(&str, &str); 3] = [("t4", "sm_75"), ("a100", "sm_80"), ("h100", "sm_90")];
const AMD_GPUS: [(&str, &str); 2] = [("mi250", "gfx90a"), ("w6800", "gfx1030")];

pub(crate) struct Stage {
    /// With the admin's token.
    pub(super) client: Client,
    pub(super) github: GitHub,
    /// The sample library, on the stand-in.
    pub(super) repo: github::Repo,
    pub(super) name: RepoName,
    /// See [`sample::files`].
    pub(super) faults: PathBuf,
    /// The vendors whose own compilers build the kernels.
    pub(super) real_compilers: Vec<Vendor>,
    token: SecretString,
    workers: JoinSet<()>,
    stop: Stop,
    server: Server,
    folder: TempDir,
}

impl Stage {
    pub(crate) async fn start(listen: SocketAddr, compilers: &Compilers) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("weft-demo-")
            .tempdir()
            .context("cannot make a temporary folder")?;
        let faults = folder.path().join("faults");
        std::fs::create_dir(&faults)?;
        let github = GitHub::start(&folder.path().join("github")).await?;
        let files = sample::files(&compilers.nvidia.toolkit, &compilers.amd.toolkit, &faults);
        let files: Vec<_> = files
            .iter()
            .map(|(path, text)| (*path, text.as_str()))
            .collect();
        let repo = github.create_repo(REPO, &files).await?;

        let server = start_server(listen, folder.path(), &github).await?;
        github.send_webhooks_to(&format!("{}/webhooks/github", server.url()));
        repo.install().await?;
        let token = server
            .made_admin_token()
            .context("a new server made no admin token")?
            .clone();
        let (client, name) = (
            Client::new(server.url(), token.clone())?,
            REPO.parse().map_err(anyhow::Error::msg)?,
        );
        let (workers, stop) = (JoinSet::new(), Stop::default());
        let mut stage = Self {
            client,
            github,
            repo,
            name,
            faults,
            real_compilers: compilers.real(),
            token,
            workers,
            stop,
            server,
            folder,
        };
        super::story::until("the installation", async || {
            Ok(stage.client.repos().await?.pop())
        })
        .await?;
        let add = AddRepo {
            public: Some(true),
            ..AddRepo::new(stage.name.clone())
        };
        stage.client.add_repo(&add).await?;
        stage.start_workers(&compilers.nvidia, &NVIDIA_GPUS).await?;
        stage.start_workers(&compilers.amd, &AMD_GPUS).await?;
        Ok(stage)
    }

    /// A builder with no GPU, and a runner for each simulated one.
    async fn start_workers(&mut self, compiler: &Compiler, gpus: &[(&str, &str)]) -> Result<()> {
        let mut builder = self
            .worker(
                &format!("{}-builder", compiler.vendor.toolkit_name()),
                "builder",
            )
            .await?;
        builder.slots = Some(2);
        let mut configs = vec![builder];
        for (product, arch) in gpus {
            let mut runner = self
                .worker(&format!("simulated-{product}"), "simulated")
                .await?;
            runner.host.gpus = vec![arch.parse().map_err(anyhow::Error::msg)?];
            configs.push(runner);
        }
        for mut config in configs {
            config.host.toolkits = vec![compiler.declared()?];
            let (name, stop) = (config.name.clone(), self.stop.clone());
            self.workers.spawn(async move {
                if let Err(error) = weft_worker::run(config, stop).await {
                    tracing::error!("the runner {name} stopped: {error:#}");
                }
            });
        }
        Ok(())
    }

    async fn worker(&self, name: &str, tag: &str) -> Result<weft_worker::Config> {
        let token = CreateToken {
            role: Role::Worker,
            name: Some(name.to_owned()),
            forks: true,
        };
        let token = self.client.create_token(&token).await?.token;
        let mut config = weft_worker::Config::new(
            self.server.url(),
            token.into(),
            name,
            self.folder.path().join(name),
        );
        config.tags = vec![tag.to_owned()];
        config.host.containers = weft_worker::ContainerChoice::None;
        // The sample is tiny, and a temporary folder may well be on a small disk.
        config.host.min_free = Some(32 << 20);
        Ok(config)
    }

    pub(super) fn url(&self) -> &str {
        self.server.url()
    }

    pub(crate) fn sign_in_url(&self) -> String {
        format!("{}/login#token={}", self.url(), self.token.expose_secret())
    }

    /// The line of shell that points other commands at this server.
    pub(crate) fn exports(&self) -> String {
        format!(
            "export WEFT_URL={} WEFT_REPO={} WEFT_TOKEN={}",
            self.url(),
            self.name,
            self.token.expose_secret()
        )
    }

    /// Ends every job and process, and removes the folder.
    pub(crate) async fn strike(mut self) {
        self.stop.now();
        while self.workers.join_next().await.is_some() {}
        self.server.stop().await;
        if let Err(error) = self.folder.close() {
            tracing::error!("cannot remove the demo's folder: {error}");
        }
    }
}

async fn start_server(listen: SocketAddr, folder: &Path, github: &GitHub) -> Result<Server> {
    let mut config = weft_server::Config::new(folder.join("server"));
    config.listen = listen;
    config.github.api_url = Some(github.api_url());
    let app = github.register_app();
    (config.github.app_id, config.github.app_key) = (Some(app.id), Some(app.key.into()));
    (config.github.client_id, config.github.client_secret) =
        (Some(app.client_id), Some(app.client_secret.into()));
    config.github.webhook_secret = Some(app.webhook_secret.into());
    Server::start(config).await
}
