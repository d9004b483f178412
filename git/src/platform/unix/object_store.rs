//! A runner's store of objects, kept by the git program.

use std::collections::BTreeMap;
use std::fs;
use std::io::BufRead;
use std::path::Path;
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::command::Git;
use crate::history::{id_of, lines};
use crate::{Repository, Result, Sha, Tracked};

pub(crate) struct ObjectStore(Repository);

impl ObjectStore {
    /// What a checkout's `.git/config` holds beside the usual.
    pub(crate) const CLONE_SETTINGS: &str = "";
    /// Every history adds a pack, and each pack slows git a little.
    const MAX_PACKS: usize = 40;

    pub(crate) fn open(path: &Path) -> Result<Self> {
        Repository::open_or_init_bare(path).map(Self)
    }

    pub(crate) fn folder(&self) -> &Path {
        self.0.git_dir()
    }

    pub(crate) fn add_pack(&self, pack: impl BufRead) -> Result<()> {
        self.0.read_pack(pack)
    }

    pub(crate) fn tracked(&self, commit: &Sha) -> Result<Vec<Tracked>> {
        let listing = self.0.list_tree(commit)?;
        Ok(listing.entries().map(Tracked::from).collect())
    }

    /// One setting of each submodule that has it, by path.
    pub(crate) fn submodule_setting(
        &self,
        commit: &Sha,
        name: &str,
    ) -> Result<BTreeMap<String, String>> {
        self.0.submodule_setting(commit, name)
    }

    /// Writes those of the commit's files that differ in `folder`, and records them all in the store's `index`.
    pub(crate) fn write_files(&self, commit: &Sha, folder: &Path) -> Result<()> {
        let store = self.folder();
        // Only a git that was killed can have left it: a store has one user at a time.
        fs::remove_file(store.join("index.lock")).ok();
        let (is_first, start) = (!store.join("index").exists(), Instant::now());
        let reset = self
            .at_work("read-tree", folder)
            .args(["--reset", "-u", commit.as_str()]);
        reset.config("checkout.workers", "0").run()?;
        // Git distrusts the files written in the same second as its index, and the next checkout would read them all.
        let second = Duration::from_secs(1);
        if is_first && start.elapsed() > second / 2 {
            std::thread::sleep(second);
            self.at_work("update-index", folder)
                .args(["-q", "--refresh", "--force-write-index"])
                .run()?;
        }
        Ok(())
    }

    /// Records in the `index` the new times of the files whose content is unchanged.
    pub(crate) fn refresh_index(&self, folder: &Path) -> Result<()> {
        let refresh = self.at_work("update-index", folder);
        refresh.args(["-q", "--refresh"]).run().map(drop)
    }

    /// The files of the last checkout that its attributes hand to LFS.
    pub(crate) fn lfs_files(&self, folder: &Path) -> Result<Vec<String>> {
        let list = self
            .at_work("ls-files", folder)
            .env("GIT_LITERAL_PATHSPECS", "0");
        let list = list.args(["-z", ":(attr:filter=lfs)"]).text()?;
        Ok(list
            .split('\0')
            .filter(|path| !path.is_empty())
            .map(str::to_owned)
            .collect())
    }

    /// Fails unless these commits and tags are here with their ancestors.
    pub(crate) fn require_history(&self, ids: &[Sha]) -> Result<()> {
        let walk = self.0.git("rev-list").args(["--quiet", "--stdin"]);
        walk.stdin(ids.iter().join("\n")).run().map(drop)
    }

    /// Those of the objects that are annotated tags.
    pub(crate) fn annotated_tags(&self, ids: &[Sha]) -> Result<Vec<Sha>> {
        let kinds = self
            .0
            .git("cat-file")
            .arg("--batch-check=%(objectname) %(objecttype)")
            .stdin(ids.iter().join("\n"))
            .run()?;
        let annotated = lines(&kinds).filter(|line| line.ends_with(b" tag\n"));
        Ok(annotated.filter_map(id_of).collect())
    }

    /// Keeps a store that has this many `packs` quick to use.
    pub(crate) fn limit_packs(&self, packs: usize) -> Result<()> {
        if packs > Self::MAX_PACKS {
            // This kind of repack goes by packs and not by refs, of which the store has none.
            let options = ["-d", "-n", "-q", "--geometric=2", "--no-write-bitmap-index"];
            self.0.git("repack").args(options).run()?;
        }
        Ok(())
    }

    /// Without the machine's settings, whose filters and line endings would make checkouts differ between runners.
    fn at_work(&self, name: &'static str, folder: &Path) -> Git {
        let git = self.0.git(name).env("GIT_WORK_TREE", folder);
        git.in_folder(folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }
}
