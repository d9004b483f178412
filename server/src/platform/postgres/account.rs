//! The user that Postgres runs as, since it refuses to run as root.

use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Context;
use nix::unistd::{Uid, User};

#[derive(Clone, Copy)]
pub(super) enum Account {
    Own,
    Other { uid: u32, gid: u32 },
}

impl Account {
    /// Chooses the account that runs the cluster whose files are in `data`, or will be.
    pub(super) fn choose(data: &Path) -> anyhow::Result<Self> {
        if !Uid::effective().is_root() {
            return Ok(Self::Own);
        }
        let owner = data
            .metadata()
            .ok()
            .and_then(|data| User::from_uid(data.uid().into()).ok().flatten());
        let mut usual = ["postgres", "nobody"]
            .into_iter()
            .filter_map(|name| User::from_name(name).ok().flatten());
        let user = owner.filter(|owner| !owner.uid.is_root()).or_else(|| usual.next()).context(
            "Postgres does not run as root, and this machine has no user `postgres` or `nobody`; \
             run Weft as another user, or set WEFT_DATABASE_URL",
        )?;
        Ok(Self::Other {
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
        })
    }

    /// A command that sees none of the server's secrets, and does not hear its terminal's Ctrl-C.
    pub(super) fn command(self, program: &Path) -> Command {
        let mut command = Command::new(program);
        let kept = ["PATH", "LD_LIBRARY_PATH"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command
            .env_clear()
            .envs(kept)
            .env("LC_ALL", "C")
            .current_dir("/")
            .stdin(Stdio::null())
            .process_group(0);
        if let Self::Other { uid, gid } = self {
            command.uid(uid).gid(gid);
        }
        command
    }

    /// Makes a folder that only this account can enter.
    pub(super) fn make_folder(self, path: &Path) -> io::Result<()> {
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)?;
        self.take(path)
    }

    /// Takes over a folder and all in it, unless it has it already: a copy made by root belongs to root.
    pub(super) fn take(self, path: &Path) -> io::Result<()> {
        let Self::Other { uid, gid } = self else {
            return Ok(());
        };
        let found = path.symlink_metadata()?;
        if found.uid() == uid {
            return Ok(());
        }
        if found.is_dir() {
            path.read_dir()?
                .try_for_each(|entry| self.take(&entry?.path()))?;
        }
        std::os::unix::fs::lchown(path, Some(uid), Some(gid))
    }
}
