//! A runner's copy of the histories that it was sent, which it lends to checkouts.
//!
//! It is kept apart from the [`SnapshotStore`](crate::SnapshotStore), so that a job which asked for no history finds none.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use itertools::Itertools;

use crate::history::{SIGNATURE, TAGS, id_of, lines};
use crate::platform::ObjectStore;
use crate::{Error, Result, Sha};

pub struct HistoryStore {
    objects: ObjectStore,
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

    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            objects: ObjectStore::open(path)?,
        })
    }

    /// Commits and annotated tags that are here with all that they reach, the most useful first.
    pub fn have(&self) -> Vec<Sha> {
        [self.read_list(Self::TIPS), self.read_list(Self::TAGS)].concat()
    }

    /// Takes in what [`crate::Repository::write_history`] wrote. It fails if a commit or a tag is then missing.
    pub fn add(&self, bundle: &Path) -> Result<Received> {
        let mut bundle = BufReader::new(File::open(bundle)?);
        let received = read_refs(&mut bundle)?;
        // A pack's header ends with the number of its objects.
        let mut header = [0; 12];
        bundle.read_exact(&mut header)?;
        if !header.ends_with(&[0; 4]) {
            self.objects.add_pack(header.chain(bundle))?;
            self.objects.limit_packs(self.count_packs()?)?;
        }

        let tags = lines(&received.tags).filter_map(id_of).collect_vec();
        self.objects
            .require_history(&[&received.tips[..], &tags].concat())?;
        self.write_list(Self::TAGS, &self.objects.annotated_tags(&tags)?)?;
        let tips = received.tips.iter().cloned();
        let tips = tips.chain(self.read_list(Self::TIPS)).unique();
        self.write_list(Self::TIPS, &tips.take(Self::MAX_TIPS).collect_vec())?;
        Ok(received)
    }

    /// Gives the history to the shallow clone in `folder`, which no job has touched yet.
    pub fn lend(&self, received: &Received, folder: &Path) -> Result<()> {
        let (clone, objects) = (folder.join(".git"), self.objects.folder().join("objects"));
        fs::write(
            clone.join("objects/info/alternates"),
            objects.as_os_str().as_encoded_bytes(),
        )?;
        fs::write(clone.join("packed-refs"), &received.tags)?;
        Ok(fs::remove_file(clone.join("shallow"))?)
    }

    fn count_packs(&self) -> Result<usize> {
        let files = fs::read_dir(self.objects.folder().join("objects/pack"))?.flatten();
        let packs = files.filter(|file| file.path().extension().is_some_and(|end| end == "pack"));
        Ok(packs.count())
    }

    fn read_list(&self, name: &str) -> Vec<Sha> {
        let list = fs::read_to_string(self.objects.folder().join(name)).unwrap_or_default();
        list.lines().filter_map(|id| id.parse().ok()).collect()
    }

    fn write_list(&self, name: &str, ids: &[Sha]) -> Result<()> {
        let list: String = ids.iter().map(|id| format!("{id}\n")).collect();
        Ok(fs::write(self.objects.folder().join(name), list)?)
    }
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
