//! Makes a workspace hold exactly one commit. A workspace is used again and again, so only what differs is fetched
//! and written.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use weft_git::{LfsPointer, Sha, SnapshotStore, Tracked};
use weft_pipelines::Checkout;
use weft_pipelines::glob::FileFilter;
use weft_pipelines::text::some_of;
use weft_protocol::worker::MAX_HAVE;

use super::names::Names;
use super::{name_for, paths, remove, sha256, text};
use crate::job::{Fault, Origin, Wanted};
use crate::{blocking, platform};

/// Where a job runs, in a leased folder.
pub(crate) fn files_in(lease: &Path) -> PathBuf {
    lease.join("src")
}

/// What a checkout's `.git` borrows its objects from.
pub(crate) fn stores_in(lease: &Path) -> PathBuf {
    lease.join("git")
}

fn store_of(lease: &Path, part: &Path) -> PathBuf {
    stores_in(lease).join(name_for([part.to_string_lossy().as_ref()]))
}

/// What a checkout holds. Paths are from its root.
#[derive(Default)]
pub(crate) struct CheckedOut {
    /// [`Tracked::version`] of each file and link.
    pub versions: HashMap<PathBuf, String>,
    /// The repository itself, as an empty path, and its submodules.
    parts: Vec<PathBuf>,
    /// The symbolic links that were written as plain files, since this system cannot make them.
    links_as_files: Vec<String>,
}

impl CheckedOut {
    /// For the log, where the checkout is not quite the commit.
    pub(crate) fn note(&self) -> Option<String> {
        let links = some_of(&self.links_as_files);
        (!links.is_empty()).then(|| format!("on Windows, each of the commit's symbolic links is a file that holds its target: {links}"))
    }

    /// Copies the files, or only those that `filter` takes, from the leased workspace into an empty folder. That then has no
    /// `.git`, and no folder that holds none of them.
    pub(crate) fn copy_to(
        mut self,
        lease: &Path,
        folder: &Path,
        filter: Option<&FileFilter>,
    ) -> io::Result<Self> {
        self.versions
            .retain(|name, _| filter.is_none_or(|filter| filter.takes(name)));
        self.parts.clear();
        for name in self.versions.keys() {
            let (from, to) = (files_in(lease).join(name), folder.join(name));
            fs::create_dir_all(to.parent().unwrap_or(folder))?;
            match from.read_link() {
                Ok(target) => platform::symlink(target, to)?,
                Err(_) => drop(fs::copy(from, to)?),
            }
        }
        Ok(self)
    }

    /// Tells git that the files' times have been changed.
    pub(crate) fn note_new_times(&self, lease: &Path) -> Result<(), Fault> {
        let root = files_in(lease);
        for part in &self.parts {
            // An artifact may have put a link in a submodule's place.
            let index = part.join(".git/index");
            if paths::resolve(&root, &index)
                .is_some_and(|real| real == root.join(&index) && real.exists())
            {
                SnapshotStore::open(&store_of(lease, part))?.note_new_times(&root.join(part))?;
            }
        }
        Ok(())
    }
}

/// Makes the leased workspace hold `commit` and nothing else. Submodules and LFS files that `filter` has no use for are
/// not fetched.
pub(crate) async fn check_out(
    lease: &Path,
    commit: &Sha,
    options: &Checkout,
    filter: Option<&FileFilter>,
    origin: &impl Origin,
) -> Result<CheckedOut, Fault> {
    let new_mode = mode_of_new_folder(lease)?;
    let mut checked_out = CheckedOut::default();
    let mut parts = vec![(PathBuf::new(), commit.clone())];
    while let Some((path, commit)) = parts.pop() {
        let name = paths::with_slashes(&path);
        let folder = files_in(lease).join(&path);
        let store = store_of(lease, &path);
        let mut store = blocking(move || SnapshotStore::open(&store)).await?;
        let pack = (!store.commits().contains(&commit)).then(|| lease.join("download"));
        if let Some(pack) = &pack {
            let have = store
                .commits()
                .iter()
                .rev()
                .take(MAX_HAVE)
                .cloned()
                .collect();
            origin
                .fetch(&Wanted::Snapshot { path: name, have }, pack)
                .await?;
        }
        let at = folder.clone();
        let &Checkout {
            submodules: wants_submodules,
            lfs: wants_lfs,
            ..
        } = options;
        let written = blocking(move || -> Result<_, Fault> {
            if let Some(pack) = pack {
                store.add(&commit, &pack)?;
                fs::remove_file(pack)?;
            }
            let tracked = store.tracked(&commit)?;
            let mut names = Names::of_this_system();
            for entry in &tracked {
                let admitted = names.admit(&entry.path, entry.submodule.is_some());
                admitted.map_err(|why| {
                    Fault::Job(format!("the commit cannot be checked out: {why}"))
                })?;
            }
            let submodules = if wants_submodules {
                wanted_submodules(&store, &commit, &tracked)?
            } else {
                HashMap::new()
            };
            clean(&at, &tracked, &submodules, new_mode)?;
            store.follow_attributes(&tracked)?;
            store.check_out(&commit, &at)?;
            let lfs_files = if wants_lfs {
                store.lfs_files(&at)?
            } else {
                Vec::new()
            };
            Ok((tracked, submodules, lfs_files))
        });
        let (tracked, submodules, lfs_files) = written.await?;
        for file in lfs_files {
            let name = path.join(&file);
            if filter.is_none_or(|filter| filter.takes(&name)) {
                fill_in(
                    &folder.join(file),
                    paths::with_slashes(&name),
                    &lease.join("lfs"),
                    origin,
                )
                .await?;
            }
        }
        let submodules = submodules
            .into_iter()
            .map(|(inner, commit)| (path.join(inner), commit));
        parts.extend(
            submodules.filter(|(path, _)| filter.is_none_or(|filter| filter.may_take_from(path))),
        );
        let links = tracked
            .iter()
            .filter(|entry| entry.is_link && !platform::HAS_LINKS);
        checked_out
            .links_as_files
            .extend(links.map(|entry| text(&path.join(&entry.path))));
        let files = tracked
            .into_iter()
            .filter(|entry| entry.submodule.is_none());
        checked_out
            .versions
            .extend(files.map(|entry| (path.join(entry.path), entry.version)));
        checked_out.parts.push(path);
    }
    Ok(checked_out)
}

/// The commit of each submodule that is to be checked out, by path.
fn wanted_submodules(
    store: &SnapshotStore,
    commit: &Sha,
    tracked: &[Tracked],
) -> Result<HashMap<PathBuf, Sha>, Fault> {
    let mut wanted: HashMap<_, _> = tracked
        .iter()
        .filter_map(|entry| Some((entry.path.clone(), entry.submodule.clone()?)))
        .collect();
    if !wanted.is_empty() {
        for path in store.unwanted_submodules(commit)? {
            wanted.remove(&path);
        }
    }
    Ok(wanted)
}

/// The permissions that the worker's umask leaves. Git gives its files these, less `x` unless they are executable.
fn mode_of_new_folder(lease: &Path) -> io::Result<u32> {
    let sample = lease.join("sample");
    fs::create_dir_all(&sample)?;
    let mode = platform::mode(&sample.metadata()?) & 0o777;
    fs::remove_dir(sample)?;
    Ok(mode)
}

/// Removes all that the commit lacks, and the files that are no longer as git made them in ways that it overlooks.
///
/// `git clean` would leave pipes, sockets and a `.git` inside a tracked folder, and would fail at read-only folders.
fn clean(
    root: &Path,
    tracked: &[Tracked],
    submodules: &HashMap<PathBuf, Sha>,
    new_mode: u32,
) -> io::Result<()> {
    let files = tracked.iter().filter(|entry| entry.submodule.is_none());
    let files: HashMap<&Path, &Tracked> =
        files.map(|entry| (entry.path.as_path(), entry)).collect();
    let is_as_made = |entry: &Tracked, found: fs::Metadata| {
        let mode = if entry.is_executable && platform::HAS_EXECUTABLE_BITS {
            new_mode
        } else {
            new_mode & 0o666
        };
        let has_one_name =
            || platform::inode(&root.join(&entry.path), &found).is_ok_and(|it| it.links == 1);
        found.is_symlink() || (platform::mode(&found) & 0o7777 == mode && has_one_name())
    };
    let folders: HashSet<&Path> = tracked
        .iter()
        .flat_map(|entry| entry.path.ancestors().skip(1))
        .collect();
    if !root.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        remove(root)?;
        return fs::create_dir(root);
    }
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        let real = root.join(&folder);
        if platform::mode(&real.metadata()?) & 0o7777 != 0o755 {
            platform::set_mode(&real, 0o755)?;
        }
        for entry in fs::read_dir(real)? {
            let entry = entry?;
            let name = folder.join(entry.file_name());
            let found = entry.metadata()?;
            if found.is_dir() && folders.contains(name.as_path()) {
                pending.push(name);
                continue;
            }
            let stays = if found.is_dir() {
                submodules.contains_key(&name)
            } else {
                files
                    .get(name.as_path())
                    .is_some_and(|tracked| is_as_made(tracked, found))
            };
            if !stays {
                remove(&entry.path())?;
            }
        }
    }
    Ok(())
}

/// Replaces an LFS pointer by its content, which is kept in `objects` for the next job.
async fn fill_in(
    file: &Path,
    name: String,
    objects: &Path,
    origin: &impl Origin,
) -> Result<(), Fault> {
    let found = file.symlink_metadata()?;
    let is_small = found.is_file() && found.len() < LfsPointer::MAX_BYTES as u64;
    let Some(pointer) = is_small
        .then(|| fs::read(file))
        .transpose()?
        .and_then(|text| LfsPointer::parse(&text))
    else {
        return Ok(());
    };
    let (file, kept, download) = (
        file.to_owned(),
        objects.join(pointer.oid()),
        objects.join("download"),
    );
    let is_new = !kept.exists();
    if is_new {
        fs::create_dir_all(objects)?;
        origin
            .fetch(&Wanted::Lfs { path: name.clone() }, &download)
            .await?;
    }
    blocking(move || {
        if is_new {
            if sha256(&download)? != pointer.oid() {
                return Err(Fault::Runner(format!(
                    "the LFS file {name} was damaged on its way"
                )));
            }
            fs::rename(download, &kept)?;
        }
        fs::copy(kept, &file)?;
        Ok(fs::set_permissions(file, found.permissions())?)
    })
    .await
}
