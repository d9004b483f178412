//! A runner's copy of the histories that it was sent, which it lends to checkouts.
//!
//! It is kept apart from the [`SnapshotStore`](crate::SnapshotStore), so that a job which asked for no history finds none.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use itertools::Itertools;

use crate::history::{SIGNATURE, TAGS, id_of, lines};
use crate::{Error, Repository, Result, Sha};

pub struct HistoryStore {
    git: Repository,
}

/// What a bundle listed, all of which is now in the store.
pub struct Received {
    /// As the file `packed-refs` has them.
    tags: Vec<u8>,
    tips: Vec<Sha>,
}

impl Received {
    /// Whether this is the history's commit or its base.
    pub fn has(&self, commit: &Sha) -> bool {
        self.tips.contains(commit)
    }
}

impl HistoryStore {
    /// The file of the latest commits that are here with all their ancestors, newest first.
    const TIPS: &str = "tips";
    /// The file of the annotated tags of the latest history.
    const TAGS: &str = "annotated-tags";
    const MAX_TIPS: usize = 64;
    /// Every history adds a pack, and each pack slows git a little.
    const MAX_PACKS: usize = 40;

    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            git: Repository::open_or_init_bare(path)?,
        })
    }

    /// Commits and annotated tags that are here with all that they reach, the most useful first.
    pub fn have(&self) -> Vec<Sha> {
        [self.read_list(Self::TIPS), self.read_list(Self::TAGS)].concat()
    }

    /// Takes in what [`Repository::write_history`] wrote. It fails if a commit or a tag is then missing.
    pub fn add(&self, bundle: &Path) -> Result<Received> {
        let mut bundle = BufReader::new(File::open(bundle)?);
        let received = read_refs(&mut bundle)?;
        // A pack's header ends with the number of its objects.
        let mut header = [0; 12];
        bundle.read_exact(&mut header)?;
        if !header.ends_with(&[0; 4]) {
            self.git.read_pack(header.chain(bundle))?;
            self.join_small_packs()?;
        }

        let tags = lines(&received.tags).filter_map(id_of).collect_vec();
        let walk = self.git.git("rev-list").args(["--quiet", "--stdin"]);
        walk.stdin(list(received.tips.iter().chain(&tags))).run()?;
        let kinds = self
            .git
            .git("cat-file")
            .arg("--batch-check=%(objectname) %(objecttype)")
            .stdin(list(&tags))
            .run()?;
        let annotated = lines(&kinds).filter(|line| line.ends_with(b" tag\n"));
        self.write_list(Self::TAGS, &annotated.filter_map(id_of).collect_vec())?;
        let tips = received.tips.iter().cloned();
        let tips = tips.chain(self.read_list(Self::TIPS)).unique();
        self.write_list(Self::TIPS, &tips.take(Self::MAX_TIPS).collect_vec())?;
        Ok(received)
    }

    /// Gives the history to the shallow clone in `folder`, which no job has touched yet.
    pub fn lend(&self, received: &Received, folder: &Path) -> Result<()> {
        let (clone, objects) = (folder.join(".git"), self.git.git_dir().join("objects"));
        fs::write(
            clone.join("objects/info/alternates"),
            objects.as_os_str().as_bytes(),
        )?;
        fs::write(clone.join("packed-refs"), &received.tags)?;
        Ok(fs::remove_file(clone.join("shallow"))?)
    }

    fn join_small_packs(&self) -> Result<()> {
        let files = fs::read_dir(self.git.git_dir().join("objects/pack"))?.flatten();
        let packs = files.filter(|file| file.path().extension().is_some_and(|end| end == "pack"));
        if packs.count() > Self::MAX_PACKS {
            // This kind of repack goes by packs and not by refs, of which the store has none.
            let options = ["-d", "-n", "-q", "--geometric=2", "--no-write-bitmap-index"];
            self.git.git("repack").args(options).run()?;
        }
        Ok(())
    }

    fn read_list(&self, name: &str) -> Vec<Sha> {
        let list = fs::read_to_string(self.git.git_dir().join(name)).unwrap_or_default();
        list.lines().filter_map(|id| id.parse().ok()).collect()
    }

    fn write_list(&self, name: &str, ids: &[Sha]) -> Result<()> {
        Ok(fs::write(self.git.git_dir().join(name), list(ids))?)
    }
}

fn list<'a>(ids: impl IntoIterator<Item = &'a Sha>) -> String {
    ids.into_iter().map(|id| format!("{id}\n")).collect()
}

/// Reads a bundle up to its pack.
fn read_refs(bundle: &mut impl BufRead) -> Result<Received> {
    let damaged = || Error::Unexpected("the history was damaged on its way".to_owned());
    let mut next_line = || -> Result<Vec<u8>> {
        let mut line = Vec::new();
        bundle.read_until(b'\n', &mut line)?;
        Ok(line)
    };
    if next_line()? != SIGNATURE.as_bytes() {
        return Err(damaged());
    }
    let (mut tags, mut tips) = (Vec::new(), Vec::new());
    loop {
        let line = next_line()?;
        if line == b"\n" {
            return Ok(Received { tags, tips });
        }
        let id = id_of(&line).ok_or_else(damaged)?;
        if line.starts_with(format!("{id} {TAGS}").as_bytes()) {
            tags.extend(line);
        } else {
            tips.push(id);
        }
    }
}
