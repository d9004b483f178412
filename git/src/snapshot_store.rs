//! A runner's copy of the snapshots that it was sent, and the checkouts that it makes from them.
//!
//! The store lies outside the checkout, and git is only ever run on the store. So nothing that a job writes to its own
//! `.git`, such as a hook or a filter, can run later.

use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};

use crate::platform::ObjectStore;
use crate::tree::TreeEntry;
use crate::{Result, Sha};

pub struct SnapshotStore {
    objects: ObjectStore,
    commits: Vec<Sha>,
}

/// A file, link or submodule of a commit.
pub struct Tracked {
    pub path: PathBuf,
    pub submodule: Option<Sha>,
    /// Its mode and the id of its content, which together change whenever it does.
    pub version: String,
    pub is_executable: bool,
    pub is_link: bool,
}

impl From<TreeEntry<'_>> for Tracked {
    fn from(entry: TreeEntry) -> Self {
        Self {
            submodule: entry.submodule(),
            version: entry.version(),
            is_executable: entry.mode == "100755",
            is_link: entry.mode == "120000",
            path: entry.path.into(),
        }
    }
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
            objects: ObjectStore::open(path)?,
            commits,
        })
    }

    /// The commits whose files are all here, oldest first.
    pub fn commits(&self) -> &[Sha] {
        &self.commits
    }

    /// Takes in what [`crate::Repository::write_snapshot`] wrote.
    pub fn add(&mut self, commit: &Sha, pack: &Path) -> Result<()> {
        self.objects.add_pack(BufReader::new(File::open(pack)?))?;
        let mut list = File::options()
            .create(true)
            .append(true)
            .open(self.objects.folder().join(Self::LIST))?;
        list.write_all(format!("{commit}\n").as_bytes())?;
        self.commits.push(commit.clone());
        Ok(())
    }

    pub fn tracked(&self, commit: &Sha) -> Result<Vec<Tracked>> {
        self.objects.tracked(commit)
    }

    /// The submodules that `.gitmodules` marks with `update = none`, which git leaves out too.
    pub fn unwanted_submodules(&self, commit: &Sha) -> Result<Vec<PathBuf>> {
        let settings = self
            .objects
            .submodule_setting(commit, "update")?
            .into_iter();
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
        let note = self.objects.folder().join("attributes");
        if fs::read_to_string(&note).unwrap_or_default() != now {
            let index = self.objects.folder().join("index");
            if index.exists() {
                fs::remove_file(index)?;
            }
            fs::write(note, now)?;
        }
        Ok(())
    }

    /// Writes those of the commit's files that differ in `folder`, and makes it a shallow clone. It must hold no `.git`.
    pub fn check_out(&self, commit: &Sha, folder: &Path) -> Result<()> {
        self.objects.write_files(commit, folder)?;
        let store = self.objects.folder();
        let clone = folder.join(".git");
        fs::create_dir(&clone)?;
        for part in ["objects/info", "refs/heads", "refs/tags"] {
            fs::create_dir_all(clone.join(part))?;
        }
        fs::write(
            clone.join("objects/info/alternates"),
            store.join("objects").as_os_str().as_encoded_bytes(),
        )?;
        fs::write(
            clone.join("config"),
            "[core]\n\trepositoryformatversion = 0\n\tbare = false\n".to_owned()
                + ObjectStore::CLONE_SETTINGS,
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
        self.objects.refresh_index(folder)?;
        fs::copy(
            self.objects.folder().join("index"),
            folder.join(".git/index"),
        )?;
        Ok(())
    }

    /// The files of the last checkout that its attributes hand to LFS.
    pub fn lfs_files(&self, folder: &Path) -> Result<Vec<String>> {
        self.objects.lfs_files(folder)
    }
}
