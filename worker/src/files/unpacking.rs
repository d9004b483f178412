//! Unpacks the artifacts of a job's needs.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use weft_pipelines::CellId;
use weft_pipelines::glob::FileFilter;

use super::artifacts::BUILT_IN;
use super::link_copies::LinkCopies;
use super::names::Names;
use super::overwrites::Overwrites;
use super::ration::{Ration, Rationed, Tally};
use super::{Place, paths, relocation, remove, text};
use crate::platform;

/// Unpacks an archive, or only what `filter` takes of it, over what the workspace holds. Nothing is written outside the
/// workspace, whatever the archive holds. Returns whether anything was unpacked.
pub(crate) fn unpack(
    archive: &Path,
    workspace: Place,
    filter: Option<&FileFilter>,
    overwrites: &mut Overwrites,
) -> io::Result<bool> {
    let is_wanted = |name: &Path| filter.is_none_or(|filter| filter.takes(name));
    let mut folders = Vec::new();
    // Wanted names of files whose content stands under an earlier name, which is not wanted.
    let mut later_names: HashMap<PathBuf, Vec<PathBuf>> = HashMap::new();
    let mut has_unpacked = false;
    let (mut names, mut link_copies) = (Names::of_this_system(), LinkCopies::default());
    for_each_entry(archive, |entry, name| {
        if !is_wanted(&name) {
            return Ok(());
        }
        has_unpacked = true;
        let kind = entry.header().entry_type();
        names.admit_entry(workspace.folder, entry)?;
        let path = place_of(&name, workspace)?;
        let first_name = entry
            .link_name()?
            .filter(|_| kind.is_hard_link())
            .map(PathBuf::from);
        if let Some(first) = first_name.filter(|first| !is_wanted(first)) {
            later_names.entry(first).or_default().push(name);
            Ok(())
        } else if link_copies.put_off(entry)? {
            Ok(())
        } else if kind.is_dir() {
            folders.push((path.clone(), entry.header().mode()? & 0o777));
            overwrites.watch(&path, &name, || open_folder(&path))
        } else {
            let write = |entry: &mut tar::Entry<_>| entry.unpack_in(workspace.folder);
            overwrites.watch(&path, &name, || unpack_file(entry, &path, workspace, write))
        }
    })?;
    if !later_names.is_empty() {
        unpack_under_later_names(archive, workspace, later_names, overwrites)?;
    }
    link_copies.make(workspace.folder, overwrites)?;
    // Last, since a read-only folder takes no files. By then a link may stand where a folder stood.
    for (folder, mode) in folders.into_iter().rev() {
        if platform::real_path(&folder).is_ok_and(|real| real == folder) {
            platform::set_mode(&folder, mode)?;
        }
    }
    Ok(has_unpacked)
}

/// Makes `needs/CELL_ID` in the workspace, and gives that path. A link in its way is replaced, so that it leads nowhere else.
pub(crate) fn folder_for(workspace: &Path, need: &CellId) -> io::Result<PathBuf> {
    let mut within = PathBuf::new();
    for part in Path::new("needs").join(need.as_str()).components() {
        if !matches!(part, Component::Normal(_)) {
            return Err(io::Error::other("its id cannot name a folder"));
        }
        within.push(part);
        let path = workspace.join(&within);
        if !path.symlink_metadata().is_ok_and(|there| there.is_dir()) {
            remove(&path)?;
            fs::create_dir(&path)?;
        }
    }
    Ok(within)
}

fn unpack_under_later_names(
    archive: &Path,
    workspace: Place,
    mut later_names: HashMap<PathBuf, Vec<PathBuf>>,
    overwrites: &mut Overwrites,
) -> io::Result<()> {
    for_each_entry(archive, |entry, name| {
        let names = later_names
            .remove(&name)
            .filter(|_| entry.header().entry_type().is_file());
        let mut written: Option<PathBuf> = None;
        for name in names.unwrap_or_default() {
            let path = place_of(&name, workspace)?;
            fs::create_dir_all(path.parent().unwrap_or(workspace.folder))?;
            overwrites.watch(&path, &name, || match &written {
                Some(first) => remove(&path).and_then(|()| fs::hard_link(first, &path)),
                None => unpack_file(entry, &path, workspace, |entry| {
                    entry.unpack(&path).map(|_| true)
                }),
            })?;
            written.get_or_insert(path);
        }
        Ok(())
    })
}

type Content = Rationed<zstd::Decoder<'static, BufReader<File>>>;

fn for_each_entry(
    archive: &Path,
    mut visit: impl FnMut(&mut tar::Entry<Content>, PathBuf) -> io::Result<()>,
) -> io::Result<()> {
    let (ration, mut tally) = (Ration::default(), Tally::default());
    let mut archive = ration.open(zstd::Decoder::new(File::open(archive)?)?);
    for entry in archive.entries()? {
        let mut entry = entry?;
        tally.add(entry.size())?;
        ration.admit(&entry);
        let name = entry.path()?.into_owned();
        visit(&mut entry, name)?;
    }
    // The checksum follows the archive's end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

/// The real path at which an entry of that name goes.
fn place_of(name: &Path, workspace: Place) -> io::Result<PathBuf> {
    paths::resolve_parent(workspace.folder, name)
        .ok_or_else(|| io::Error::other(format!("{} leads outside the workspace", name.display())))
}

/// Makes `path` a folder that can be written to.
fn open_folder(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata().is_ok_and(|there| there.is_dir()) {
        remove(path)?;
        fs::create_dir_all(path)?;
    }
    platform::set_mode(path, 0o700)
}

/// Clears `path`, has `write` put the entry there, and corrects the workspace's path in it. `write` says whether it did.
fn unpack_file<'a, R: Read>(
    entry: &mut tar::Entry<'a, R>,
    path: &Path,
    workspace: Place,
    write: impl FnOnce(&mut tar::Entry<'a, R>) -> io::Result<bool>,
) -> io::Result<()> {
    let mut notes = entry.pax_extensions()?.into_iter().flatten().flatten();
    let built_in = notes
        .find(|note| note.key() == Ok(BUILT_IN))
        .and_then(|note| note.value().ok().map(str::to_owned));
    remove(path)?;
    let is_small_file =
        entry.header().entry_type().is_file() && entry.size() <= relocation::MAX_BYTES;
    if write(entry)?
        && is_small_file
        && let Some(built_in) =
            built_in.filter(|folder| folder.starts_with('/') || folder.contains(":\\"))
    {
        relocation::relocate(path, &built_in, &text(workspace.seen_as))?;
    }
    Ok(())
}
