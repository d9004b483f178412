//! Asks a system tool a question. Tools that talk to a sick driver can hang, so every call has a limit.

use std::ffi::OsStr;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::platform;

pub(crate) type Env = std::collections::BTreeMap<String, String>;

pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Answer {
    pub ok: bool,
    pub stdout: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    stderr: String,
}

impl Answer {
    /// The first thing that it said.
    pub(crate) fn complaint(&self) -> &str {
        let lines = self.stderr.lines().chain(self.stdout.lines());
        lines
            .map(str::trim)
            .find(|line| !line.is_empty())
            .unwrap_or("it failed and said nothing")
    }

    /// The last thing that it said, for a tool that lists all that it tried.
    pub(crate) fn last_words(&self) -> &str {
        let mut lines = self.stderr.lines().map(str::trim);
        lines
            .rfind(|line| !line.is_empty())
            .unwrap_or_else(|| self.complaint())
    }

    pub(crate) fn mentions(&self, words: &str) -> bool {
        self.stderr.contains(words)
    }
}

/// `None` if the tool is not installed.
pub(crate) async fn ask(program: impl AsRef<OsStr>, args: &[&str]) -> Option<Answer> {
    ask_within(PATIENCE, program, args).await
}

/// The same, for work that takes its time.
pub(crate) async fn ask_within(
    patience: Duration,
    program: impl AsRef<OsStr>,
    args: &[&str],
) -> Option<Answer> {
    let env = public_env().collect();
    run(patience, program, args, env).await
}

/// The same, with no variables but `env`.
pub(crate) async fn ask_with(
    env: Env,
    program: impl AsRef<OsStr>,
    args: &[&str],
) -> Option<Answer> {
    run(PATIENCE, program, args, env).await
}

async fn run(
    patience: Duration,
    program: impl AsRef<OsStr>,
    args: &[&str],
    env: Env,
) -> Option<Answer> {
    let mut command = tokio::process::Command::new(program);
    command
        .args(args)
        .env_clear()
        .envs(env)
        .env("LC_ALL", "C")
        .stdin(Stdio::null());
    platform::detach(command.as_std_mut());
    let output = command.kill_on_drop(true).output();
    let failure = |stderr| {
        Some(Answer {
            ok: false,
            stdout: String::new(),
            stderr,
        })
    };
    match tokio::time::timeout(patience, output).await {
        Ok(Ok(output)) => Some(Answer {
            ok: output.status.success(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }),
        Ok(Err(error)) if error.kind() == std::io::ErrorKind::NotFound => None,
        Ok(Err(error)) => failure(error.to_string()),
        Err(_) => failure(format!("no answer within {} s", patience.as_secs())),
    }
}

/// The worker's environment less its own settings, among which is its token.
pub(crate) fn public_env() -> impl Iterator<Item = (String, String)> {
    let text = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    text.map(|(name, value)| (platform::variable_name(&name), value))
        .filter(|(name, _)| !name.starts_with("WEFT_"))
}
