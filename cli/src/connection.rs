//! Which server a command talks to, and about which repository.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Context;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use weft_protocol::{Client, RepoName};

use crate::exit::Failure;
use crate::settings;

#[derive(clap::Args)]
pub(crate) struct Connection {
    /// The server; its token comes from WEFT_TOKEN or WEFT_TOKEN_FILE [default: that of `weft login`]
    #[arg(long, env = "WEFT_URL", global = true)]
    url: Option<String>,
}

impl Connection {
    pub(crate) fn client(&self) -> Result<Client, Failure> {
        let (url, token) = self.credentials()?;
        Ok(Client::new(&url, token)?)
    }

    pub(crate) fn credentials(&self) -> Result<(String, SecretString), Failure> {
        let (url, token) =
            (self.url.as_deref().map(tidy).filter(|url| !url.is_empty()), settings::secret("WEFT_TOKEN")?);
        let saved = if url.is_some() && token.is_some() { None } else { Login::load()? };
        let url = url.or(saved.as_ref().map(|saved| saved.url.as_str())).map(str::to_owned);
        let url = url.ok_or_else(|| Failure::usage("no server is set; run `weft login URL`, or set WEFT_URL"))?;
        // A saved token goes only to the server that it was saved for.
        match token.or(saved.filter(|saved| saved.url == url).map(|saved| saved.token.into())) {
            Some(token) => Ok((url, token)),
            None => Err(Failure::usage(format!("no token is set; run `weft login {url}`, or set WEFT_TOKEN"))),
        }
    }
}

fn tidy(url: &str) -> &str {
    url.trim().trim_end_matches('/')
}

/// What `weft login` saved.
#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    url: String,
    token: String,
}

impl Login {
    pub(crate) fn new(url: &str, token: &str) -> Self {
        Self { url: tidy(url).to_owned(), token: token.trim().to_owned() }
    }

    /// Where it is saved, if it is.
    pub(crate) fn saved_at() -> Option<PathBuf> {
        Self::path().filter(|path| path.exists())
    }

    fn path() -> Option<PathBuf> {
        Some(settings::config_home()?.join("login.json"))
    }

    fn load() -> Result<Option<Self>, Failure> {
        let Some(path) = Self::saved_at() else { return Ok(None) };
        serde_json::from_str(&settings::read_file(&path, settings::MAX_SECRET_BYTES)?)
            .map_err(|_| Failure::usage(format!("{} is damaged; run `weft login` again", path.display())))
    }

    /// Replaces the saved login, in a file that only its owner can read.
    pub(crate) fn save(&self) -> anyhow::Result<PathBuf> {
        let path = Self::path().context("HOME is not set, so there is nowhere to save the login")?;
        let write = || -> anyhow::Result<()> {
            let folder = path.parent().context("it has no folder")?;
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

#[derive(clap::Args)]
pub(crate) struct RepoChoice {
    /// The repository [default: that of this clone's remote]
    #[arg(long, env = "WEFT_REPO", value_name = "OWNER/NAME", global = true)]
    repo: Option<RepoName>,
}

impl RepoChoice {
    pub(crate) fn name(&self) -> Result<RepoName, Failure> {
        self.find().ok_or_else(|| Failure::usage("give --repo OWNER/NAME, or run this in a clone that has a remote"))
    }

    pub(crate) fn find(&self) -> Option<RepoName> {
        self.repo.clone().or_else(|| {
            let git = std::env::var_os("WEFT_GIT").unwrap_or_else(|| "git".into());
            let remotes = Command::new(git).args(["config", "--get-regexp", r"^remote\..*\.url$"]).output().ok()?;
            repo_of_remotes(&String::from_utf8_lossy(&remotes.stdout))
        })
    }
}

/// In a clone of a fork, CI runs on `upstream`.
fn repo_of_remotes(config: &str) -> Option<RepoName> {
    let mut remotes: Vec<_> = config.lines().filter_map(|line| line.split_once(' ')).collect();
    remotes.sort_by_key(|(key, _)| (*key != "remote.upstream.url", *key != "remote.origin.url"));
    remotes.into_iter().find_map(|(_, url)| {
        let path = tidy(url).trim_end_matches(".git");
        let mut parts = path.rsplit(['/', ':']);
        let (name, owner) = (parts.next()?, parts.next()?);
        format!("{owner}/{name}").parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_names_its_repository_in_any_form() {
        for url in [
            "https://github.com/acme/kernels",
            "https://user:password@github.example.com/acme/kernels.git/",
            "git@github.com:acme/kernels.git",
            "ssh://git@github.com:22/acme/kernels.git",
        ] {
            assert_eq!(repo_of_remotes(&format!("remote.origin.url {url}\n")).unwrap().as_str(), "acme/kernels");
        }
        assert_eq!(repo_of_remotes("remote.origin.url ../kernels\n"), None);
    }

    #[test]
    fn upstream_comes_before_a_fork() {
        let config = "remote.origin.url git@github.com:me/kernels\nremote.upstream.url git@github.com:acme/kernels\n";
        assert_eq!(repo_of_remotes(config).unwrap().as_str(), "acme/kernels");
    }
}
