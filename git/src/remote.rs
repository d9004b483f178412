//! Talks to a remote. Credentials travel only in the environment, and every command has a time limit.

use std::fmt;
use std::time::Duration;

use base64::Engine;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::command::{Git, Output};
use crate::{Error, Repository, Result, remote_failure};

/// Long enough for the first fetch of a very large project.
const TRANSFER_LIMIT: Duration = Duration::from_secs(30 * 60);
const QUESTION_LIMIT: Duration = Duration::from_secs(60);
const STALLED_SECONDS: &str = "120";

#[derive(Clone)]
pub struct Remote {
    pub url: String,
    /// Sent as the password of `x-access-token`, and only over HTTP and HTTPS.
    pub token: Option<SecretString>,
}

impl Remote {
    /// The URL without any user and password that an HTTP one holds.
    pub fn public_url(&self) -> String {
        self.http_url()
            .map_or_else(|| self.url.clone(), |(url, _)| url.into())
    }

    /// An HTTP URL, and the `user:password` for it.
    fn http_url(&self) -> Option<(Url, Option<String>)> {
        let mut url = Url::parse(&self.url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let login = match (url.username(), url.password(), &self.token) {
            (_, None, Some(token)) => Some(format!("x-access-token:{}", token.expose_secret())),
            ("", None, None) => None,
            (user, password, _) => Some(format!(
                "{}:{}",
                decode(user),
                decode(password.unwrap_or_default())
            )),
        };
        url.set_username("").and(url.set_password(None)).ok()?;
        Some((url, login))
    }

    /// Ends the options of `git` and names this remote.
    fn address(&self, git: Git, limit: Duration) -> Git {
        let git = git
            .config("protocol.version", "2")
            .config("protocol.ext.allow", "never")
            .config("http.lowSpeedLimit", "1")
            .config("http.lowSpeedTime", STALLED_SECONDS)
            .within(limit)
            .args(["--", &self.public_url()]);
        let Some((url, login)) = self.http_url() else {
            return git;
        };
        // A proxy would take this machine's name for its own.
        let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let git = if is_local {
            git.config("http.proxy", "")
        } else {
            git
        };
        let Some(login) = login else { return git };
        // Sent with the first request, which saves the round trip that a 401 would cost.
        let header = format!(
            "Authorization: Basic {}",
            base64::engine::general_purpose::STANDARD.encode(login)
        );
        let key = format!("http.{url}.extraHeader");
        git.config("credential.helper", "")
            .config(&key, "")
            .config(&key, &header)
    }

    /// The standard output of a command that succeeded, or else its kind of failure, with secrets masked.
    fn conclude(&self, mut output: Output) -> Result<Vec<u8>> {
        if output.code == Some(0) {
            return Ok(output.stdout);
        }
        if let Some((_, Some(login))) = self.http_url() {
            let secret = login
                .trim_end_matches(':')
                .rsplit(':')
                .next()
                .unwrap_or_default();
            for secret in [
                &base64::engine::general_purpose::STANDARD.encode(&login),
                secret,
            ] {
                if !secret.is_empty() {
                    output.stderr = output.stderr.replace(secret, "***");
                }
            }
        }
        Err(remote_failure::classify(&output, &self.public_url()))
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote")
            .field("url", &self.public_url())
            .finish_non_exhaustive()
    }
}

impl Repository {
    /// Fetches exactly `refspecs`, forced and without tags. A refspec with `*` also drops what the remote has deleted.
    pub fn fetch(&self, remote: &Remote, refspecs: &[String]) -> Result<()> {
        self.fetch_within(remote, refspecs, TRANSFER_LIMIT)
    }

    pub(crate) fn fetch_within(
        &self,
        remote: &Remote,
        refspecs: &[String],
        limit: Duration,
    ) -> Result<()> {
        if refspecs.is_empty() {
            return Ok(());
        }
        if let Some(odd) = refspecs
            .iter()
            .find(|refspec| refspec.contains(char::is_control))
        {
            return Err(Error::NotOnRemote(format!("{odd:?} cannot name a ref")));
        }
        let prune = if refspecs.iter().any(|refspec| refspec.contains('*')) {
            "--prune"
        } else {
            "--no-prune"
        };
        let output = self.update_refs(|| {
            let fetch = self
                .git("fetch")
                .args([
                    "--quiet",
                    "--force",
                    "--stdin",
                    prune,
                    "--no-tags",
                    "--no-recurse-submodules",
                ])
                .args([
                    "--no-auto-gc",
                    "--no-write-fetch-head",
                    "--no-write-commit-graph",
                    "--no-show-forced-updates",
                ])
                .config("advice.fetchShowForcedUpdates", "false")
                .config("fetch.pruneTags", "false")
                .stdin(refspecs.join("\n") + "\n");
            remote.address(fetch, limit)
        })?;
        remote.conclude(output).map(drop)
    }

    /// The branch that the remote's `HEAD` names; `None` if the remote is empty or names none.
    pub fn remote_default_branch(&self, remote: &Remote) -> Result<Option<String>> {
        let list = remote
            .address(self.git("ls-remote").arg("--symref"), QUESTION_LIMIT)
            .arg("HEAD");
        let list = remote.conclude(list.output()?)?;
        let name = |line: &str| {
            Some(
                line.strip_prefix("ref: refs/heads/")?
                    .strip_suffix("\tHEAD")?
                    .to_owned(),
            )
        };
        Ok(String::from_utf8_lossy(&list).lines().find_map(name))
    }

    /// Pushes one refspec, such as `SHA:refs/heads/NAME`. A leading `+` forces it.
    pub fn push(&self, remote: &Remote, refspec: &str) -> Result<()> {
        let options = [
            "--quiet",
            "--no-verify",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        ];
        let push = remote
            .address(self.git("push").args(options), TRANSFER_LIMIT)
            .arg(refspec);
        remote.conclude(push.output()?).map(drop)
    }
}
