//! The folder of a private Postgres: its data, its socket, its log, and the locks that say who is using it.

use std::fs::{self, File, Permissions, TryLockError};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use nix::libc;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;

use super::account::Account;
use super::{Durability, POLL};

const USER: &str = "weft";
const SOCKET_LOCK: &str = ".s.PGSQL.5432.lock";
/// A socket's whole path may have 107 bytes.
const MAX_SOCKET_FOLDER: usize = 88;
/// A lock is held for a moment longer by any child that its holder was starting.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LEFTOVER_PATIENCE: Duration = Duration::from_secs(120);
const OPEN_FILES: &str = "/proc/self/fd";

pub(super) struct Cluster {
    folder: PathBuf,
    handle: File,
    account: Account,
    /// Stands in for the folder `socket` where that has too long or too odd a path.
    short_socket_folder: Option<TempDir>,
    /// Held by this server alone.
    _server_lock: File,
    /// Inherited by every Postgres process, so it is free only when the last of them has gone.
    postgres_lock: File,
}

impl Cluster {
    /// Takes the folder for this server, and ends any Postgres that a killed server left in it.
    pub(super) async fn open(folder: &Path) -> anyhow::Result<Self> {
        let unusable = || format!("cannot use {} for the private Postgres", folder.display());
        fs::create_dir_all(folder).with_context(unusable)?;
        let folder = folder.canonicalize().with_context(unusable)?;
        let server_lock = File::create(folder.join("server.lock")).with_context(unusable)?;
        ensure!(
            lock(&server_lock, LOCK_PATIENCE).await?,
            "another Weft server is using {}; stop it, or choose another --data-dir",
            folder.display()
        );
        fs::set_permissions(&folder, Permissions::from_mode(0o711)).with_context(unusable)?;
        let plain = |path: &str| path.len() <= MAX_SOCKET_FOLDER && !path.contains(['"', ',']);
        let fits = folder.join("socket").to_str().is_some_and(plain);
        let cluster = Self {
            handle: File::open(&folder)?,
            account: Account::choose(&folder.join("data"))?,
            short_socket_folder: (!fits).then(private_temporary_folder).transpose()?,
            _server_lock: server_lock,
            postgres_lock: File::create(folder.join("postgres.lock")).with_context(unusable)?,
            folder,
        };
        cluster.end_leftovers().await?;
        cluster
            .account
            .make_folder(&cluster.socket_folder(&cluster.folder))
            .with_context(unusable)?;
        Ok(cluster)
    }

    async fn end_leftovers(&self) -> anyhow::Result<()> {
        let pid_file = self.folder.join("data/postmaster.pid");
        let recorded = fs::read_to_string(&pid_file).unwrap_or_default();
        let mut lines = recorded.lines();
        let pid = lines
            .next()
            .and_then(|line| line.parse().ok())
            .filter(|pid| *pid > 1)
            .map(Pid::from_raw);
        if !lock(&self.postgres_lock, LOCK_PATIENCE).await? {
            tracing::info!("stopping the Postgres that an earlier server left running");
            // It may be on its way out already.
            let _ = pid.map(|pid| kill(pid, Signal::SIGINT));
            ensure!(
                lock(&self.postgres_lock, LEFTOVER_PATIENCE).await?,
                "a Postgres from an earlier server is still using {}; end it, and start again",
                self.folder.display()
            );
        }
        // Postgres would refuse to start if the recorded pid is a zombie's, or another process's by now. The file
        // of a Postgres that someone started by hand names the folder by its usual path, and must stay.
        if lines
            .next()
            .is_some_and(|data| data.starts_with(OPEN_FILES))
        {
            let _ = fs::remove_file(pid_file);
            let _ = fs::remove_file(self.folder.join("socket").join(SOCKET_LOCK));
        }
        Ok(())
    }

    pub(super) fn account(&self) -> Account {
        self.account
    }

    /// The major version that made the data, if there is any.
    pub(super) fn version(&self) -> Option<u32> {
        fs::read_to_string(self.folder.join("data/PG_VERSION"))
            .ok()?
            .trim()
            .parse()
            .ok()
    }

    pub(super) fn url(&self) -> String {
        let socket = self
            .socket_folder(&self.folder)
            .to_string_lossy()
            .into_owned();
        let host = utf8_percent_encode(&socket, NON_ALPHANUMERIC);
        format!("postgres:///postgres?host={host}&port=5432&user={USER}&sslmode=disable")
    }

    pub(super) fn log_path(&self) -> PathBuf {
        self.folder.join("postgres.log")
    }

    /// Makes the data, if there is none. A start that is cut short leaves none.
    pub(super) async fn initialize(
        &self,
        programs: &Path,
        durability: Durability,
    ) -> anyhow::Result<()> {
        let data = self.folder.join("data");
        let unfinished = self.folder.join("data.new");
        if data.exists() {
            self.account.take(&data)?;
            return Ok(fs::set_permissions(data, Permissions::from_mode(0o700))?);
        }
        if unfinished.exists() {
            fs::remove_dir_all(&unfinished)?;
        }
        self.account.make_folder(&unfinished)?;
        let mut initdb = self.command(&programs.join("initdb"));
        initdb
            .arg("-D")
            .arg(self.folder_for_postgres().join("data.new"));
        initdb
            .args([
                "--username",
                USER,
                "--auth=trust",
                "--encoding=UTF8",
                "--locale=C",
            ])
            .env("TZ", "UTC");
        if durability == Durability::Disposable {
            initdb.arg("--no-sync");
        }
        let output = tokio::process::Command::from(initdb)
            .output()
            .await
            .context("cannot run initdb")?;
        ensure!(
            output.status.success(),
            "initdb failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        fs::rename(unfinished, data)?;
        Ok(self.handle.sync_all()?)
    }

    pub(super) fn server_command(
        &self,
        programs: &Path,
        durability: Durability,
    ) -> std::io::Result<Command> {
        let folder = self.folder_for_postgres();
        let mut postgres = self.command(&programs.join("postgres"));
        postgres
            .arg("-D")
            .arg(folder.join("data"))
            .arg("-k")
            .arg(self.socket_folder(&folder));
        postgres.args([
            "--listen_addresses=",
            "--port=5432",
            "--jit=off",
            "--log_checkpoints=off",
        ]);
        if durability == Durability::Disposable {
            postgres.args([
                "--fsync=off",
                "--full_page_writes=off",
                "--max_connections=500",
            ]);
        }
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.log_path())?;
        postgres.stdout(log.try_clone()?).stderr(log);
        Ok(postgres)
    }

    /// A path by which Postgres can reach the cluster's folder. Reached through an open descriptor,
    /// the folder may lie below others that the account cannot enter, such as root's home, and its
    /// path may have any length.
    fn folder_for_postgres(&self) -> PathBuf {
        let alias = Path::new(OPEN_FILES).join(self.handle.as_raw_fd().to_string());
        if alias.is_dir() {
            alias
        } else {
            self.folder.clone()
        }
    }

    fn socket_folder(&self, folder: &Path) -> PathBuf {
        self.short_socket_folder
            .as_ref()
            .map_or_else(|| folder.join("socket"), |short| short.path().to_owned())
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = self.account.command(program);
        let inherited: [RawFd; 2] = [self.handle.as_raw_fd(), self.postgres_lock.as_raw_fd()];
        let keep_open = move || {
            for descriptor in inherited {
                // SAFETY: this only clears close-on-exec, on the child's copy of a descriptor that `self` holds open.
                nix::errno::Errno::result(unsafe { libc::fcntl(descriptor, libc::F_SETFD, 0) })?;
            }
            Ok(())
        };
        // SAFETY: between fork and exec, the closure makes only async-signal-safe calls.
        unsafe { command.pre_exec(keep_open) };
        command
    }
}

fn private_temporary_folder() -> anyhow::Result<TempDir> {
    // Not TMPDIR, whose path may be just as long.
    let folder = tempfile::Builder::new()
        .prefix("weft-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in("/tmp");
    folder.context(
        "cannot make a folder in /tmp for the socket of Postgres; choose a shorter --data-dir",
    )
}

/// Whether `file` could be locked within `patience`.
async fn lock(file: &File, patience: Duration) -> std::io::Result<bool> {
    let deadline = Instant::now() + patience;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() > deadline => return Ok(false),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL).await,
        }
    }
}

/// The last few lines of a log.
pub(super) fn tail(log: &Path) -> String {
    let text = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned();
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(6)..].join("\n")
}
