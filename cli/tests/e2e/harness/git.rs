use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use weft_protocol::Sha;

use super::{Files, scratch};

/// A git repository with a working tree, on the branch `main`.
pub(crate) struct GitRepo(TempDir);

impl GitRepo {
    pub(crate) fn new(files: Files) -> Self {
        let repo = Self(scratch());
        repo.git("init -q -b main");
        repo.git("config user.name Test");
        repo.git("config user.email test@example.com");
        repo.commit(files, "Start");
        repo
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// What git printed, trimmed. `arguments` are split as a shell would.
    #[track_caller]
    pub(crate) fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        super::cli::isolate(&mut git);
        let output = git
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.path())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Commits `files`, and whatever else has changed. A text that starts with `#!` is executable.
    pub(crate) fn commit(&self, files: Files, message: &str) -> Sha {
        for (name, text) in files {
            let path = self.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, text).unwrap();
            if text.starts_with("#!") {
                std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
            }
        }
        self.git("add -A");
        self.git(&format!(
            "commit -q --allow-empty -m {}",
            shlex::try_quote(message).unwrap()
        ));
        self.git("rev-parse HEAD").parse().unwrap()
    }
}
