//! A runner's copy of the snapshots that it was sent, and the checkouts that it makes from them.
//!
//! The store lies outside the checkout, and git is only ever run on the store. So nothing that a job writes to its own
//! `.git`, such as a hook or a filter, can run later.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::command::Git;
use crate::{Repository, Result, Sha};

pub struct SnapshotStore {
    git: Repository,
    commits: Vec<Sha>,
}

/// A file, link or submodule of a commit.
pub struct Tracked {
    pub path: PathBuf,
    pub submodule: Option<Sha>,
    /// Its mode and the id of its content, which together change whenever it does.
    pub version: String,
    pub is_executable: bool,
}

impl SnapshotStore {
    /// Every snapshot adds a pack, and a full store is cheaper to fill again than to repack.
    const MAX_COMMITS: usize = 200;
    const LIST: &str = "snapshots";

    pub fn open(path: &Path) -> Result<Self> {
        let list = fs::read_to_string(path.join(Self::LIST)).unwrap_or_default();
        let mut commits: Vec<Sha> = list.lines().filter_map(|line| line.parse().ok()).collect();
        if commits.len() >= Self::MAX_COMMITS {
            fs::remove_file(path.join(Self::LIST))?;
            fs::remove_dir_all(path.join("objects"))?;
            commits.clear();
        }
        Ok(Self {
            git: Repository::open_or_init_bare(path)?,
            commits,
        })
    }

    /// The commits whose files are all here, oldest first.
    pub fn commits(&self) -> &[Sha] {
        &self.commits
    }

    /// Takes in what [`Repository::write_snapshot`] wrote.
    pub fn add(&mut self, commit: &Sha, pack: &Path) -> Result<()> {
        self.git.read_pack(File::open(pack)?)?;
        let mut list = File::options()
            .create(true)
            .append(true)
            .open(self.git.git_dir().join(Self::LIST))?;
        list.write_all(format!("{commit}\n").as_bytes())?;
        self.commits.push(commit.clone());
        Ok(())
    }

    pub fn tracked(&self, commit: &Sha) -> Result<Vec<Tracked>> {
        let listing = self.git.list_tree(commit)?;
        Ok(listing
            .entries()
            .map(|entry| Tracked {
                path: entry.path.into(),
                submodule: entry.submodule(),
                version: entry.version(),
                is_executable: entry.mode == "100755",
            })
            .collect())
    }

    /// The submodules that `.gitmodules` marks with `update = none`, which git leaves out too.
    pub fn unwanted_submodules(&self, commit: &Sha) -> Result<Vec<PathBuf>> {
        let settings = self.git.submodule_setting(commit, "update")?.into_iter();
        Ok(settings
            .filter(|(_, update)| update == "none")
            .map(|(path, _)| path.into())
            .collect())
    }

    /// Has the next checkout write every file if its `.gitattributes` are not those of the last. Git would leave the line ends
    /// of an unchanged file as the old ones had them.
    pub fn follow_attributes(&self, tracked: &[Tracked]) -> Result<()> {
        let files = tracked
            .iter()
            .filter(|file| file.path.ends_with(".gitattributes"));
        let now: String = files
            .map(|file| format!("{:?} {}\n", file.path, file.version))
            .collect();
        let note = self.git.git_dir().join("attributes");
        if fs::read_to_string(&note).unwrap_or_default() != now {
            let index = self.git.git_dir().join("index");
            if index.exists() {
                fs::remove_file(index)?;
            }
            fs::write(note, now)?;
        }
        Ok(())
    }

    /// Writes those of the commit's files that differ in `folder`, and makes it a shallow clone. It must hold no `.git`.
    pub fn check_out(&self, commit: &Sha, folder: &Path) -> Result<()> {
        let store = self.git.git_dir();
        // Only a git that was killed can have left it: a store has one user at a time.
        fs::remove_file(store.join("index.lock")).ok();
        let (is_first, start) = (!store.join("index").exists(), std::time::Instant::now());
        let reset = self
            .at_work("read-tree", folder)
            .args(["--reset", "-u", commit.as_str()]);
        reset.config("checkout.workers", "0").run()?;
        // Git distrusts the files written in the same second as its index, and the next checkout would read them all.
        let second = std::time::Duration::from_secs(1);
        if is_first && start.elapsed() > second / 2 {
            std::thread::sleep(second);
            self.at_work("update-index", folder)
                .args(["-q", "--refresh", "--force-write-index"])
                .run()?;
        }

        let clone = folder.join(".git");
        fs::create_dir(&clone)?;
        for part in ["objects/info", "refs/heads", "refs/tags"] {
            fs::create_dir_all(clone.join(part))?;
        }
        fs::write(
            clone.join("objects/info/alternates"),
            store.join("objects").as_os_str().as_bytes(),
        )?;
        fs::write(
            clone.join("config"),
            "[core]\n\trepositoryformatversion = 0\n\tbare = false\n",
        )?;
        for name in ["HEAD", "shallow"] {
            fs::write(clone.join(name), format!("{commit}\n"))?;
        }
        fs::copy(store.join("index"), clone.join("index"))?;
        Ok(())
    }

    /// Tells git that the times of the last checkout's files have been changed. It would otherwise take those files for
    /// edited, and the next checkout would write them all again.
    pub fn note_new_times(&self, folder: &Path) -> Result<()> {
        self.at_work("update-index", folder)
            .args(["-q", "--refresh"])
            .run()?;
        fs::copy(self.git.git_dir().join("index"), folder.join(".git/index"))?;
        Ok(())
    }

    /// The files of the last checkout that its attributes hand to LFS.
    pub fn lfs_files(&self, folder: &Path) -> Result<Vec<String>> {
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

    /// Without the machine's settings, whose filters and line endings would make checkouts differ between runners.
    fn at_work(&self, name: &'static str, folder: &Path) -> Git {
        let git = self
            .git
            .git(name)
            .env("GIT_WORK_TREE", folder)
            .in_folder(folder);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }
}
