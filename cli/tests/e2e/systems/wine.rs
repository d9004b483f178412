//! The Windows build of `weft`, run by Wine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use weft_protocol::{Role, RunnerState};

use crate::harness::*;

pub(super) const COMPILER: &str = "x86_64-w64-mingw32-gcc";

pub(super) struct Wine {
    program: PathBuf,
    /// Holds the drive C:, with `tool.exe` on its PATH. All stories share it.
    prefix: PathBuf,
}

/// A path of this machine, as Wine's programs name it.
pub(super) fn on_drive_z(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', r"\")
}

/// Builds a program or a DLL from the C files beside this one.
pub(super) fn compile(arguments: &[&str], to: &Path) {
    let mut compiler = Command::new(COMPILER);
    compiler.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/systems"));
    assert!(
        compiler
            .args(arguments)
            .arg("-o")
            .arg(to)
            .status()
            .unwrap()
            .success()
    );
}

impl Wine {
    pub(super) fn find() -> Option<&'static Self> {
        static WINE: OnceLock<Wine> = OnceLock::new();
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let program = scratch.with_file_name("cross/x86_64-pc-windows-gnu/debug/weft.exe");
        if !program.exists() {
            skip("there is no Windows build; make one with `.ci/cross windows`");
            return None;
        }
        require("wine").and(require(COMPILER))?;
        let prefix = scratch.join("wine");
        Some(WINE.get_or_init(|| Self { program, prefix }.set_up()))
    }

    fn set_up(self) -> Self {
        let system = self.prefix.join("drive_c/windows/system32");
        assert!(self.command("wineboot").status().unwrap().success());
        compile(&["tool.c"], &system.join("tool.exe"));
        compile(
            &["-shared", "process_prng.c", "-ladvapi32"],
            &system.join("bcryptprimitives.dll"),
        );
        self
    }

    /// A Windows program that sees none of this machine's variables, and so none of its programs.
    pub(super) fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new("wine");
        command
            .env_clear()
            .arg(program.as_ref())
            .env("WINEPREFIX", &self.prefix);
        command.envs([
            ("PATH", "/usr/bin:/bin"),
            ("LANG", "C.UTF-8"),
            ("WINEDEBUG", "-all"),
            // Wine would otherwise offer to download the first two, and add to the user's menus.
            ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe="),
        ]);
        command
    }

    fn weft(&self, weft: &Weft, arguments: &str, token: &str) -> Command {
        let mut command = self.command(&self.program);
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(&weft.home);
        command.envs([
            ("WEFT_URL", weft.url.as_str()),
            ("WEFT_TOKEN", token),
            ("WEFT_REPO", super::LOCAL),
        ]);
        command
    }

    /// Runs a command in the story's folder as the admin, and gives its exit code and all that it printed.
    pub(super) async fn cli(&self, weft: &Weft, arguments: &str) -> (i32, String) {
        let process = Process::spawn(arguments, self.weft(weft, arguments, ADMIN_TOKEN), b"");
        (process.wait().await.unwrap(), process.log())
    }

    /// Starts a worker whose data folder is `win box` in the story's folder, and returns once it is online.
    pub(super) async fn worker(&self, weft: &Weft, flags: &str) -> Process {
        let arguments = format!("worker --name win --data-dir 'win box' {flags}");
        let command = self.weft(weft, &arguments, &weft.token(Role::Worker).await);
        let worker = Process::spawn("the Windows worker", command, b"");
        until("the Windows runner", async || {
            worker.expect_running();
            let runners = weft.client.runners().await.unwrap();
            runners
                .iter()
                .any(|runner| runner.name == "win" && runner.state != RunnerState::Offline)
        })
        .await;
        worker
    }
}
