//! A runner's store of objects, kept by gitoxide, so that a Windows runner needs no git program. Its files are git's own
//! formats, and a job's git reads them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use gix_hash::{Kind::Sha1, ObjectId};
use gix_index::State;
use gix_index::entry::{Flags, Mode, Stat};
use gix_object::bstr::{BStr, ByteSlice};
use gix_object::{Exists, FindExt, FindHeader};
use gix_utils::progress::Discard;
use gix_worktree::stack::state::{Attributes, attributes::Source};

use super::path_from;
use crate::tree::TreeEntry;
use crate::{Error, Result, Sha, Tracked};

pub(crate) struct ObjectStore(PathBuf);

impl ObjectStore {
    /// Tells a job's git how the files were written, whatever the machine's settings say.
    pub(crate) const CLONE_SETTINGS: &str = "\tautocrlf = false\n\teol = lf\n\tsymlinks = false\n\tfilemode = false\n\
        \tignorecase = true\n\tlongpaths = true\n";
    /// Every history adds a pack, and each pack slows git a little.
    const MAX_PACKS: usize = 200;

    pub(crate) fn open(path: &Path) -> Result<Self> {
        fs::create_dir_all(path.join("objects/pack"))?;
        Ok(Self(std::path::absolute(path)?))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    pub(crate) fn add_pack(&self, mut pack: impl BufRead) -> Result<()> {
        let written = gix_pack::Bundle::write_to_directory(
            &mut pack,
            Some(&self.0.join("objects/pack")),
            &mut Discard,
            &AtomicBool::new(false),
            Some(self.objects()?),
            Sha1,
            Default::default(),
        );
        let keep_mark = written.map_err(failed)?.keep_path;
        Ok(keep_mark.map_or(Ok(()), fs::remove_file)?)
    }

    pub(crate) fn tracked(&self, commit: &Sha) -> Result<Vec<Tracked>> {
        let index = self.index_of(commit)?;
        let tracked = |entry: &gix_index::Entry| {
            Tracked::from(TreeEntry {
                mode: &format!("{:06o}", entry.mode.bits()),
                id: &entry.id.to_string(),
                path: path_from(entry.path(&index)),
            })
        };
        Ok(index.entries().iter().map(tracked).collect())
    }

    /// One setting of each submodule that has it, by path. A `.gitmodules` that is missing or broken holds none.
    pub(crate) fn submodule_setting(
        &self,
        commit: &Sha,
        name: &str,
    ) -> Result<BTreeMap<String, String>> {
        let index = self.index_of(commit)?;
        let Some(entry) = index.entry_by_path(".gitmodules".into()) else {
            return Ok(BTreeMap::new());
        };
        let mut buffer = Vec::new();
        let text = self
            .objects()?
            .find_blob(&entry.id, &mut buffer)
            .map_err(failed)?
            .data;
        let about = gix_config::file::Metadata::api();
        let file = gix_config::File::from_bytes_no_includes(text, about, Default::default()).ok();
        let sections = file
            .iter()
            .filter_map(|file| file.sections_by_name("submodule"))
            .flatten();
        let by_path = sections.filter_map(|section| {
            let path = section.value("path")?.to_string();
            Some((
                path.trim_end_matches('/').to_owned(),
                section.value(name)?.to_string(),
            ))
        });
        Ok(by_path.collect())
    }

    /// Writes those of the commit's files that differ in `folder`, and records them all in the store's `index`.
    pub(crate) fn write_files(&self, commit: &Sha, folder: &Path) -> Result<()> {
        let (mut index, last) = (self.index_of(commit)?, self.read_index().ok());
        for (entry, path) in index.entries_mut_with_paths() {
            let earlier = last.as_ref().and_then(|last| last.entry_by_path(path));
            let unchanged = earlier.filter(|earlier| {
                (earlier.id, earlier.mode) == (entry.id, entry.mode)
                    && stat(folder, path) == Some(earlier.stat)
            });
            if let Some(earlier) = unchanged {
                entry.stat = earlier.stat;
                entry.flags |= Flags::SKIP_WORKTREE;
            }
        }

        let mut filters = gix_filter::pipeline::Options::default();
        // As on every other runner, only `.gitattributes` can ask for CRLF.
        filters.eol_config.eol = Some(gix_filter::eol::Mode::Lf);
        let filters = gix_filter::Pipeline::new(Default::default(), Sha1, filters);
        let mut options = gix_worktree_state::checkout::Options::new(filters);
        options.overwrite_existing = true;
        // Only some accounts may make links, and checkouts must not differ between runners.
        options.fs.symlink = false;
        options.attributes = attributes()?;
        let (objects, never) = (self.objects()?.into_arc()?, AtomicBool::new(false));
        let outcome = gix_worktree_state::checkout(
            &mut index, folder, objects, &Discard, &Discard, &never, options,
        );
        if let Some(collision) = outcome.map_err(failed)?.collisions.first() {
            return Err(failed(format!(
                "something is in the way of {}",
                collision.path
            )));
        }
        for (entry, path) in index.entries_mut_with_paths() {
            if !entry.flags.contains(Flags::SKIP_WORKTREE) {
                entry.stat = stat(folder, path).unwrap_or_default();
            }
            entry.flags -= Flags::SKIP_WORKTREE;
        }
        self.write_index(index)
    }

    /// Records in the `index` the new times of the files whose content is unchanged.
    pub(crate) fn refresh_index(&self, folder: &Path) -> Result<()> {
        let mut index = self.read_index()?;
        let hash = |path: &BStr| {
            let content = fs::read(folder.join(path_from(path))).ok()?;
            gix_object::compute_hash(Sha1, gix_object::Kind::Blob, &content).ok()
        };
        for (entry, path) in index.entries_mut_with_paths() {
            let now =
                stat(folder, path).filter(|now| *now != entry.stat && now.size == entry.stat.size);
            if let Some(now) = now.filter(|_| hash(path) == Some(entry.id)) {
                entry.stat = now;
            }
        }
        self.write_index(index)
    }

    /// The files of the last checkout that its attributes hand to LFS.
    pub(crate) fn lfs_files(&self, folder: &Path) -> Result<Vec<String>> {
        let (index, objects) = (self.read_index()?, self.objects()?);
        let state = gix_worktree::stack::State::AttributesStack(attributes()?);
        let mut stack = gix_worktree::Stack::from_state_and_ignore_case(
            folder,
            false,
            state,
            &index,
            index.path_backing(),
        );
        let (mut found, mut files) = (stack.selected_attribute_matches(["filter"]), Vec::new());
        for entry in index
            .entries()
            .iter()
            .filter(|entry| entry.mode != Mode::COMMIT)
        {
            let path = entry.path(&index);
            stack
                .at_entry(path, Some(entry.mode), &objects)?
                .matching_attributes(&mut found);
            if found
                .iter_selected()
                .any(|filter| filter.assignment.state.as_bstr() == Some("lfs".into()))
            {
                files.push(path.to_str_lossy().into_owned());
            }
        }
        Ok(files)
    }

    /// Fails unless these commits and tags are here. Their ancestors came in the same packs, or in earlier ones.
    pub(crate) fn require_history(&self, ids: &[Sha]) -> Result<()> {
        let objects = self.objects()?;
        for id in ids {
            if !objects.exists(&object_id(id)?) {
                return Err(Error::Missing(id.to_string()));
            }
        }
        Ok(())
    }

    /// Those of the objects that are annotated tags.
    pub(crate) fn annotated_tags(&self, ids: &[Sha]) -> Result<Vec<Sha>> {
        let (objects, mut tags) = (self.objects()?, Vec::new());
        for id in ids {
            let header = objects.try_header(&object_id(id)?).map_err(failed)?;
            if header.is_some_and(|header| header.kind == gix_object::Kind::Tag) {
                tags.push(id.clone());
            }
        }
        Ok(tags)
    }

    /// Gitoxide cannot join packs, so a store with too many fails, and its owner fills a new one.
    pub(crate) fn limit_packs(&self, packs: usize) -> Result<()> {
        match packs > Self::MAX_PACKS {
            true => Err(failed("the store has too many packs")),
            false => Ok(()),
        }
    }

    /// Opened for each use, since Windows cannot remove or move a pack that is open.
    fn objects(&self) -> io::Result<gix_odb::Handle> {
        gix_odb::at(self.0.join("objects"), Sha1)
    }

    /// Lists any name, so that the runner can say which one Windows refuses. Writing the files checks them again.
    fn index_of(&self, commit: &Sha) -> Result<State> {
        let (objects, mut buffer) = (self.objects()?, Vec::new());
        let mut commit = objects
            .find_commit_iter(&object_id(commit)?, &mut buffer)
            .map_err(failed)?;
        let any_name = gix_validate::path::component::Options {
            protect_windows: false,
            protect_hfs: false,
            protect_ntfs: false,
        };
        State::from_tree(&commit.tree_id().map_err(failed)?, &objects, any_name).map_err(failed)
    }

    fn read_index(&self) -> Result<State> {
        let file = gix_index::File::at(self.0.join("index"), Sha1, false, Default::default());
        Ok(file.map_err(failed)?.into())
    }

    fn write_index(&self, index: State) -> Result<()> {
        let path = self.0.join("index");
        let mut file = BufWriter::new(File::create(&path)?);
        let written =
            gix_index::File::from_state(index, path).write_to(&mut file, Default::default());
        written.map_err(failed)?;
        Ok(file.flush()?)
    }
}

/// Those of the commit's own `.gitattributes`, and git's built-in `binary`.
fn attributes() -> io::Result<Attributes> {
    let mut names = Default::default();
    let built_in = gix_worktree::attributes::Search::new_globals(
        None::<PathBuf>,
        &mut Vec::new(),
        &mut names,
    )?;
    Ok(Attributes::new(built_in, None, Source::IdMapping, names))
}

fn stat(folder: &Path, path: &BStr) -> Option<Stat> {
    let found = gix_index::fs::Metadata::from_path_no_follow(&folder.join(path_from(path))).ok()?;
    Stat::from_fs(&found).ok()
}

fn object_id(id: &Sha) -> Result<ObjectId> {
    ObjectId::from_hex(id.as_str().as_bytes()).map_err(failed)
}

fn failed(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    let error = error.into();
    let causes = std::iter::successors(Some(&*error as &dyn std::error::Error), |error| {
        error.source()
    });
    io::Error::other(itertools::join(causes, ": ")).into()
}
