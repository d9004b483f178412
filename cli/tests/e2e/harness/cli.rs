//! The real `weft` binary.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use futures::future::LocalBoxFuture;
use serde::de::DeserializeOwned;

use super::Process;

/// A command that sees none of this machine's Weft or git settings. `arguments` are split as a shell would.
pub(crate) fn cli(arguments: &str) -> Cli {
    let mut command = Command::new(env!("CARGO_BIN_EXE_weft"));
    command.args(shlex::split(arguments).unwrap());
    isolate(&mut command);
    Cli {
        name: format!("weft {arguments}"),
        command,
        stdin: Vec::new(),
    }
}

pub(super) fn isolate(command: &mut Command) {
    let ours = |name: &str| {
        ["WEFT_", "GIT_", "AWS_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| ours(name) && !name.starts_with("WEFT_POSTGRES_"))
        {
            command.env_remove(name);
        }
    }
    command.envs([
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        (
            "XDG_CONFIG_HOME",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/no-config"),
        ),
        ("NO_COLOR", "1"),
        ("NO_PROXY", "127.0.0.1,localhost"),
        ("no_proxy", "127.0.0.1,localhost"),
    ]);
}

/// Await it to run it to its end.
#[must_use]
pub(crate) struct Cli {
    name: String,
    command: Command,
    stdin: Vec<u8>,
}

impl Cli {
    pub(crate) fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn without(mut self, variable: &str) -> Self {
        self.command.env_remove(variable);
        self
    }

    pub(crate) fn token(self, token: impl AsRef<OsStr>) -> Self {
        self.env("WEFT_TOKEN", token)
    }

    pub(crate) fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub(crate) fn stdin(self, input: impl AsRef<[u8]>) -> Self {
        Self {
            stdin: input.as_ref().to_vec(),
            ..self
        }
    }

    pub(crate) fn spawn(self) -> Process {
        Process::spawn(&self.name, self.command, &self.stdin)
    }

    /// For a test that lays its own pipes.
    pub(crate) fn into_command(self) -> Command {
        self.command
    }
}

impl IntoFuture for Cli {
    type Output = Output;
    type IntoFuture = LocalBoxFuture<'static, Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let name = self.name.clone();
            let process = self.spawn();
            let code = process
                .wait()
                .await
                .unwrap_or_else(|| panic!("a signal ended `{name}`"));
            Output {
                name,
                code,
                stdout: process.stdout(),
                stderr: process.stderr(),
            }
        })
    }
}

#[derive(Debug)]
pub(crate) struct Output {
    name: String,
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub(crate) fn expect_code(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "the exit code of `{}`, which printed:\n{}{}",
            self.name, self.stdout, self.stderr
        );
        self
    }

    /// Checks that it printed `text`, on either stream.
    #[track_caller]
    pub(crate) fn expect_text(self, text: &str) -> Self {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert!(
            printed.contains(text),
            "`{}` should say {text:?}, and printed:\n{printed}",
            self.name
        );
        self
    }

    #[track_caller]
    pub(crate) fn json<T: DeserializeOwned>(&self) -> T {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!(
                "`{}` printed no such JSON ({error}):\n{}{}",
                self.name, self.stdout, self.stderr
            ),
        }
    }
}
