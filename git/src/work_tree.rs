//! Treats the working tree as a commit.

use std::fs::{self, File};
use std::time::SystemTime;

use crate::{Error, Repository, Result, Sha};

impl Repository {
    /// A commit on top of `HEAD` that holds the working tree as `git add --all` sees it, or `HEAD` itself if nothing
    /// differs. The index and the refs stay as they are; see [`Repository::with_scratch_objects`] for the objects.
    pub fn snapshot_work_tree(&self) -> Result<Sha> {
        self.work_tree().ok_or(Error::NoWorkTree)?;
        let folder = tempfile::Builder::new().prefix("weft-index-").tempdir()?;
        let (index, copy) = (self.git_dir().join("index"), folder.path().join("index"));
        if let Ok(original) = index.metadata() {
            fs::write(&copy, fs::read(&index)?)?;
            // By this time git tells which files may have changed within the tick in which it wrote the index.
            File::options()
                .write(true)
                .open(&copy)?
                .set_modified(original.modified()?)?;
        }
        let git = |name| {
            self.git(name)
                .env("GIT_INDEX_FILE", &copy)
                .config("core.splitIndex", "false")
        };
        let add = git("add")
            .args(["--all", "--ignore-errors"])
            .config("core.safecrlf", "false");
        let added = add.config("core.looseCompression", "0").output()?;
        match added.code {
            Some(0) => {}
            // Such as an unreadable file, or a nested repository with no commit.
            Some(1) => tracing::warn!("left part of the working tree out: {}", added.message()),
            _ => return Err(added.error()),
        }
        // A sparse or partial clone lacks the content of files that are not checked out, and a tree needs only their ids.
        let tree = git("write-tree").arg("--missing-ok").sha()?;
        let parents = [self.resolve("HEAD")?, self.resolve("MERGE_HEAD")?];
        if let [Some(head), None] = &parents
            && self.tree(head)? == tree
        {
            return Ok(head.clone());
        }
        let parents: Vec<&Sha> = parents.iter().flatten().collect();
        let time = match parents[..] {
            [] => SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_secs(),
            _ => self.latest_time(&parents)?,
        };
        self.write_commit(&tree, &parents, time, "The working tree")
    }
}
