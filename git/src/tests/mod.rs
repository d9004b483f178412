//! Tests against real git, and the clone that they share.

mod changes;
mod histories;
mod merges;
mod plans;
mod remotes;
mod repositories;
mod snapshots;
mod soundness;
mod words;

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Remote, Repository, Sha};

/// A maintainer's clone, on `main`.
pub(crate) struct Project {
    folder: TempDir,
    clock: Cell<u64>,
}

impl Project {
    /// A clone whose first commit holds `files`.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let project = Self {
            folder: TempDir::new().unwrap(),
            clock: Cell::new(1_700_000_000),
        };
        fs::create_dir(project.path()).unwrap();
        project.git(&["init", "-q", "-b", "main"]);
        project.commit(files);
        project
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join("clone")
    }

    pub(crate) fn repository(&self) -> Repository {
        Repository::discover(self.path()).unwrap()
    }

    pub(crate) fn remote(&self) -> Remote {
        Remote {
            url: self.path().display().to_string(),
            token: None,
        }
    }

    /// A bare repository beside the clone, with all its branches.
    pub(crate) fn mirror(&self, name: &str) -> Repository {
        let mirror = Repository::open_or_init_bare(self.folder.path().join(name)).unwrap();
        mirror
            .fetch(&self.remote(), &["refs/heads/*:refs/heads/*".to_owned()])
            .unwrap();
        mirror
    }

    #[track_caller]
    pub(crate) fn git(&self, args: &[impl AsRef<OsStr>]) -> String {
        let date = format!("{} +0000", self.clock.replace(self.clock.get() + 1));
        let mut git = Command::new("git");
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(args)
            .current_dir(self.path());
        let output = git
            .env("GIT_AUTHOR_DATE", &date)
            .env("GIT_COMMITTER_DATE", &date)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Commits `files` and whatever else has changed in the working tree.
    pub(crate) fn commit(&self, files: &[(&str, &str)]) -> Sha {
        files
            .iter()
            .for_each(|(path, content)| self.write(path, content));
        self.git(&["add", "--all"]);
        self.commit_index()
    }

    pub(crate) fn commit_index(&self) -> Sha {
        self.git(&["commit", "-q", "--allow-empty", "-m", "Change"]);
        self.sha("HEAD")
    }

    /// Commits `files` on a new branch, and goes back to `main`.
    pub(crate) fn branch(&self, name: &str, files: &[(&str, &str)]) -> Sha {
        self.git(&["checkout", "-q", "-b", name]);
        let tip = self.commit(files);
        self.git(&["checkout", "-q", "main"]);
        tip
    }

    pub(crate) fn sha(&self, revision: &str) -> Sha {
        self.git(&["rev-parse", revision]).parse().unwrap()
    }
}

/// A well-formed id that no repository has.
fn absent() -> Sha {
    "1".repeat(40).parse().unwrap()
}

/// Where a repository keeps an object that is in no pack.
fn loose_object(repository: &Repository, id: &Sha) -> PathBuf {
    let (folder, file) = id.as_str().split_at(2);
    repository.git_dir().join("objects").join(folder).join(file)
}
