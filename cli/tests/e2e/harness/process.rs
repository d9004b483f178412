//! Processes that cannot outlive their test.

use std::fs::File;
use std::io::{Seek, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::until;

/// Clones stand for the same process, which is killed when the last of them is dropped.
#[derive(Clone)]
pub(crate) struct Process(Arc<Running>);

struct Running {
    name: String,
    child: Mutex<Child>,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub(crate) fn spawn(name: &str, mut command: Command, stdin: &[u8]) -> Self {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(stdin).unwrap();
        input.rewind().unwrap();
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let append = |file: &NamedTempFile| File::options().append(true).open(file).unwrap();
        command
            .stdin(input)
            .stdout(append(&stdout))
            .stderr(append(&stderr));
        // SAFETY: the closure makes one async-signal-safe call.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?)
            });
        }
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        Self(Arc::new(Running {
            name: name.to_owned(),
            child: Mutex::new(child),
            stdout,
            stderr,
        }))
    }

    pub(crate) fn id(&self) -> u32 {
        self.0.child.lock().unwrap().id()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.0.child.lock().unwrap().try_wait().unwrap().is_none()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        if self.is_running() {
            kill(Pid::from_raw(self.id().try_into().unwrap()), signal).unwrap();
        }
    }

    /// With SIGKILL. It is gone on return.
    pub(crate) fn kill(&self) {
        self.0.kill();
    }

    /// Its exit code; none if a signal ended it.
    pub(crate) async fn wait(&self) -> Option<i32> {
        let what = format!("{} to exit", self.0.name);
        until(&what, async || {
            self.0.child.lock().unwrap().try_wait().unwrap()
        })
        .await
        .code()
    }

    pub(crate) fn stdout(&self) -> String {
        text(&self.0.stdout)
    }

    pub(crate) fn stderr(&self) -> String {
        text(&self.0.stderr)
    }

    /// All that it has printed so far.
    pub(crate) fn log(&self) -> String {
        self.stdout() + &self.stderr()
    }

    /// The address of a `weft server`, once it has one.
    pub(crate) async fn serving(&self) -> String {
        until("the server's address", async || {
            self.expect_running();
            Some(
                self.stderr()
                    .split_once("Weft is serving ")?
                    .1
                    .split_once(' ')?
                    .0
                    .to_owned(),
            )
        })
        .await
    }

    /// Fails the test if it has exited.
    pub(crate) fn expect_running(&self) {
        assert!(
            self.is_running(),
            "{} has exited:\n{}",
            self.0.name,
            self.log()
        );
    }
}

impl Running {
    fn kill(&self) {
        if let Ok(mut child) = self.child.lock() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!(
                "--- {}\n{:.20000}{:.20000}",
                self.name,
                text(&self.stdout),
                text(&self.stderr)
            );
        }
    }
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
}
