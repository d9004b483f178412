//! Runs `git` so that neither the user's settings nor their locale change a result, and nothing ever prompts.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use itertools::Itertools;

use crate::{Error, Result, Sha, platform};

const OLDEST_VERSION: (u32, u32) = (2, 38);

/// Prefixes of the `GIT_*` variables that say how to find settings or reach a remote. The others are dropped.
const KEPT_VARIABLES: &[&str] = &[
    "GIT_ALLOW_PROTOCOL",
    "GIT_CEILING_DIRECTORIES",
    "GIT_CONFIG_",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
    "GIT_EXEC_PATH",
    "GIT_HTTP_",
    "GIT_PROXY_",
    "GIT_SSH",
    "GIT_SSL_",
];

const FIXED_VARIABLES: &[(&str, &str)] = &[
    ("LC_ALL", "C"),
    ("GIT_ATTR_NOSYSTEM", "1"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

const FIXED_SETTINGS: &[(&str, &str)] = &[
    ("color.ui", "never"),
    ("core.attributesFile", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    ("core.quotePath", "false"),
    ("gc.auto", "0"),
    ("i18n.commitEncoding", "UTF-8"),
    ("i18n.logOutputEncoding", "UTF-8"),
    ("log.showSignature", "false"),
    ("maintenance.auto", "false"),
    ("merge.default", "text"),
    ("merge.directoryRenames", "conflict"),
    ("merge.renameLimit", "7000"),
    ("merge.renames", "true"),
    ("merge.renormalize", "false"),
];

/// The installed git's major and minor version, or an error if Weft cannot use it.
pub(crate) fn version() -> Result<(u32, u32)> {
    static VERSION: OnceLock<(u32, u32)> = OnceLock::new();
    if let Some(version) = VERSION.get() {
        return Ok(*version);
    }
    let version = supported_version(&Git::new("version").text()?)?;
    Ok(*VERSION.get_or_init(|| version))
}

fn supported_version(text: &str) -> Result<(u32, u32)> {
    let mut numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok());
    match numbers.next().zip(numbers.next()) {
        Some(version) if version >= OLDEST_VERSION => Ok(version),
        _ => Err(Error::TooOld {
            found: text.to_owned(),
        }),
    }
}

/// One git command. Put users' text after `--end-of-options` or `--`, or send it on standard input.
#[must_use]
pub(crate) struct Git {
    command: Command,
    name: &'static str,
    settings: usize,
    input: Vec<u8>,
    limit: Option<Duration>,
}

/// What a command printed, whatever its exit code.
pub(crate) struct Output {
    name: &'static str,
    /// `None` if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Git {
    pub(crate) fn new(name: &'static str) -> Self {
        let mut command =
            Command::new(std::env::var_os("WEFT_GIT").unwrap_or_else(|| "git".into()));
        for (key, _) in std::env::vars_os() {
            let key = key.to_string_lossy();
            let kept = key != "GIT_CONFIG_PARAMETERS"
                && KEPT_VARIABLES.iter().any(|kept| key.starts_with(kept));
            if key.starts_with("WEFT_") || (key.starts_with("GIT_") && !kept) {
                command.env_remove(&*key);
            }
        }
        command.envs(FIXED_VARIABLES.iter().copied()).arg(name);
        let settings = std::env::var("GIT_CONFIG_COUNT")
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(0);
        let git = Self {
            command,
            name,
            settings,
            input: Vec::new(),
            limit: None,
        };
        FIXED_SETTINGS
            .iter()
            .fold(git, |git, (key, value)| git.config(key, value))
    }

    pub(crate) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(key, value);
        self
    }

    /// Like `git -c`, but through the environment, which other users cannot read.
    pub(crate) fn config(mut self, key: &str, value: &str) -> Self {
        let index = self.settings;
        self.settings += 1;
        self.env(&format!("GIT_CONFIG_KEY_{index}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{index}"), value)
            .env("GIT_CONFIG_COUNT", (index + 1).to_string())
    }

    /// Limits git's caches, for a command that reads many objects. Its memory otherwise grows with the packs.
    pub(crate) fn with_bounded_memory(self) -> Self {
        self.config("core.packedGitWindowSize", "8m")
            .config("core.packedGitLimit", "64m")
            .config("core.deltaBaseCacheLimit", "48m")
            .config("core.bigFileThreshold", "16m")
    }

    pub(crate) fn in_folder(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub(crate) fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Ends the command, and the helpers that it started, after `limit`.
    pub(crate) fn within(mut self, limit: Duration) -> Self {
        platform::own_process_group(&mut self.command);
        self.limit = Some(limit);
        self
    }

    /// Standard output, if the command succeeds.
    pub(crate) fn run(self) -> Result<Vec<u8>> {
        self.output()?.success()
    }

    /// Standard output without its last line ending, if the command succeeds.
    pub(crate) fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?)
            .trim_end_matches('\n')
            .to_owned())
    }

    pub(crate) fn sha(self) -> Result<Sha> {
        Ok(self.text()?.parse()?)
    }

    /// For commands that answer "there is none" with exit code 1.
    pub(crate) fn optional_text(self) -> Result<Option<String>> {
        let output = self.output()?;
        if output.code == Some(1) {
            return Ok(None);
        }
        Ok(Some(
            String::from_utf8_lossy(&output.success()?)
                .trim_end_matches('\n')
                .to_owned(),
        ))
    }

    pub(crate) fn output(mut self) -> Result<Output> {
        let mut child = self.start()?;
        let (name, input, group) = (self.name, &self.input, child.id());
        thread::scope(|scope| {
            if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
                // A git that stops reading says why through its exit code.
                scope.spawn(move || stdin.write_all(input).ok());
            }
            let (finished, waiting) = mpsc::channel::<()>();
            let watchdog = self
                .limit
                .map(|limit| scope.spawn(move || end_after(limit, group, &waiting)));
            let output = child.wait_with_output();
            drop(finished);
            if let Some(Ok(Some(limit))) = watchdog.map(|watchdog| watchdog.join()) {
                return Err(Error::TimedOut {
                    command: name.to_owned(),
                    limit,
                });
            }
            let output = output?;
            let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
            Ok(Output {
                name,
                code: output.status.code(),
                stdout: output.stdout,
                stderr,
            })
        })
    }

    /// For a command that reads all of `input` before it writes output that is too large to hold.
    pub(crate) fn stream(self, input: &str, output: &mut impl Write) -> Result<()> {
        let (mut git, mut stdin, mut stdout) = self.spawn()?;
        let asked = stdin.write_all(input.as_bytes());
        drop(stdin);
        io::copy(&mut stdout, output)?;
        git.finish()?;
        Ok(asked?)
    }

    /// Starts the command, for input or output that is too large to hold or that comes in turns.
    pub(crate) fn spawn(mut self) -> Result<(Running, ChildStdin, ChildStdout)> {
        let mut child = self.start()?;
        let (Some(stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("git started without its pipes").into());
        };
        let stderr = thread::spawn(move || {
            let mut bytes = Vec::new();
            stderr.read_to_end(&mut bytes).ok();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        Ok((
            Running {
                name: self.name,
                child,
                stderr: Some(stderr),
            },
            stdin,
            stdout,
        ))
    }

    fn start(&mut self) -> Result<Child> {
        tracing::trace!(args = ?self.command.get_args(), "running git");
        let started = self
            .command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        started.map_err(|error| match self.command.get_current_dir() {
            _ if error.kind() != io::ErrorKind::NotFound => error.into(),
            Some(folder) if !folder.is_dir() => Error::NotARepository(folder.to_owned()),
            _ => Error::NotInstalled,
        })
    }
}

/// Gives the limit back if it had to be enforced. TERM comes first, so that git removes its lock files.
fn end_after(limit: Duration, group: u32, finished: &mpsc::Receiver<()>) -> Option<Duration> {
    let outlasts = |time| finished.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout);
    if !outlasts(limit) {
        return None;
    }
    platform::ask_to_end(group);
    if outlasts(Duration::from_secs(2)) {
        platform::kill(group);
    }
    Some(limit)
}

impl Output {
    pub(crate) fn success(self) -> Result<Vec<u8>> {
        if self.code == Some(0) {
            Ok(self.stdout)
        } else {
            Err(self.error())
        }
    }

    pub(crate) fn error(&self) -> Error {
        Error::Failed {
            command: self.name.to_owned(),
            message: self.message(),
        }
    }

    /// Git's complaint on one line, without its hints.
    pub(crate) fn message(&self) -> String {
        const HINTS: [&str; 3] = [
            "hint:",
            "Please make sure you have the correct",
            "and the repository exists",
        ];
        let tells =
            |line: &&str| !line.is_empty() && !HINTS.iter().any(|hint| line.starts_with(hint));
        let lines = self.stderr.lines().map(str::trim).filter(tells);
        let lines = lines.map(|line| {
            line.trim_start_matches("fatal: ")
                .trim_start_matches("error: ")
        });
        let message = lines.take(8).join("; ");
        match self.code {
            _ if !message.is_empty() => message
                .chars()
                .filter(|c| !c.is_control())
                .take(1000)
                .collect(),
            Some(code) => format!("exit code {code}"),
            None => "ended by a signal".to_owned(),
        }
    }
}

/// A started command. Dropping it ends the process.
pub(crate) struct Running {
    name: &'static str,
    child: Child,
    stderr: Option<JoinHandle<String>>,
}

impl Running {
    /// Waits for the command to succeed. Close its standard input first.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.wait()?.success().map(drop)
    }

    /// Waits for the command to end, whatever its exit code. Its standard output is the caller's to read.
    pub(crate) fn wait(&mut self) -> Result<Output> {
        let code = self.child.wait()?.code();
        let stderr = self
            .stderr
            .take()
            .and_then(|reader| reader.join().ok())
            .unwrap_or_default();
        Ok(Output {
            name: self.name,
            code,
            stdout: Vec::new(),
            stderr,
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_git_is_refused_by_name() {
        assert_eq!(
            supported_version("git version 2.39.5 (Apple Git-154)").unwrap(),
            (2, 39)
        );
        assert_eq!(supported_version("git version 3.0.0-rc1").unwrap(), (3, 0));
        let refusal = supported_version("git version 2.34.1")
            .unwrap_err()
            .to_string();
        assert!(
            refusal.contains("2.34.1") && refusal.contains("2.38 or later"),
            "{refusal}"
        );
    }
}
