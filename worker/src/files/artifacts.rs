//! Packs a job's `artifacts` as a tar archive with zstd, and unpacks those of its needs.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tar::{EntryType, Header};

use super::overwrites::Overwrites;
use super::paths::{self, Reach};
use super::selection::{self, Entry, unreadable};
use super::{create_private, relocation, remove, text};
use crate::job::Fault;

const FASTEST: i32 = 1;
/// The header that says where a file was built. Every tar ignores it.
const BUILT_IN: &str = "comment";

/// Writes the archive to `to`, and returns false if there was nothing to pack. With `must_exist`, a path that the job
/// did not make is its fault.
pub(crate) fn pack(
    workspace: &Path,
    patterns: &[String],
    reach: Reach,
    must_exist: bool,
    to: &Path,
) -> Result<bool, Fault> {
    let entries = selection::select(workspace, patterns, reach, must_exist)?;
    if entries.is_empty() {
        return Ok(false);
    }
    let mut encoder = zstd::Encoder::new(create_private(to)?, FASTEST)?;
    encoder.include_checksum(true)?;
    let mut packer = Packer {
        archive: tar::Builder::new(encoder),
        workspace,
        first_names: HashMap::new(),
    };
    for (name, entry) in &entries {
        packer.add(name, entry)?;
    }
    packer.archive.into_inner()?.finish()?;
    Ok(true)
}

struct Packer<'a, W: Write> {
    archive: tar::Builder<W>,
    workspace: &'a Path,
    /// Of files that may come under several names, by device and inode.
    first_names: HashMap<(u64, u64), PathBuf>,
}

impl<W: Write> Packer<'_, W> {
    fn add(&mut self, name: &Path, entry: &Entry) -> Result<(), Fault> {
        let (Entry::Content(path) | Entry::Link { path, .. }) = entry;
        let file = path
            .symlink_metadata()
            .map_err(|error| unreadable(name, &error))?;
        let identity = (file.dev(), file.ino());
        let mut header = Header::new_gnu();
        header.set_metadata(&file);
        header.set_mode(file.mode() & 0o777);
        header.set_uid(0);
        header.set_gid(0);
        if let Entry::Link { target, .. } = entry {
            self.archive.append_link(&mut header, name, target)?;
        } else if file.is_dir() {
            self.archive.append_data(&mut header, name, io::empty())?;
        } else if let Some(first) = self.first_names.get(&identity) {
            header.set_entry_type(EntryType::Link);
            header.set_size(0);
            self.archive.append_link(&mut header, name, first)?;
        } else if file.is_file() {
            let content = File::open(path).map_err(|error| unreadable(name, &error))?;
            if file.len() <= relocation::MAX_BYTES && relocation::may_hold_paths(path) {
                self.archive
                    .append_pax_extensions([(BUILT_IN, text(self.workspace).as_bytes())])?;
            }
            let content = io::BufReader::with_capacity(1 << 18, content.take(file.len()));
            self.archive.append_data(&mut header, name, content)?;
            if file.nlink() > 1 || !path.starts_with(self.workspace) {
                self.first_names.insert(identity, name.to_owned());
            }
        }
        Ok(())
    }
}

/// Unpacks an archive over what the workspace holds. Nothing is written outside it, whatever the archive holds.
pub(crate) fn unpack(
    archive: &Path,
    workspace: &Path,
    overwrites: &mut Overwrites,
) -> io::Result<()> {
    let mut archive = tar::Archive::new(zstd::Decoder::new(File::open(archive)?)?);
    let mut folders = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = entry.path()?.into_owned();
        let path = paths::resolve_parent(workspace, &name).ok_or_else(|| {
            io::Error::other(format!("{} leads outside the workspace", name.display()))
        })?;
        if entry.header().entry_type().is_dir() {
            overwrites.watch(&path, &name, || open_folder(&path))?;
            folders.push((path, entry.header().mode()? & 0o777));
        } else {
            overwrites.watch(&path, &name, || unpack_file(&mut entry, &path, workspace))?;
        }
    }
    // Last, since a read-only folder takes no files. By then a link may stand where a folder stood.
    for (folder, mode) in folders.into_iter().rev() {
        if folder.canonicalize().is_ok_and(|real| real == folder) {
            fs::set_permissions(folder, Permissions::from_mode(mode))?;
        }
    }
    // The checksum follows the archive's end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

/// Makes `path` a folder that can be written to.
fn open_folder(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata().is_ok_and(|there| there.is_dir()) {
        remove(path)?;
        fs::create_dir_all(path)?;
    }
    fs::set_permissions(path, Permissions::from_mode(0o700))
}

fn unpack_file(entry: &mut tar::Entry<impl Read>, path: &Path, workspace: &Path) -> io::Result<()> {
    let mut notes = entry.pax_extensions()?.into_iter().flatten().flatten();
    let built_in = notes
        .find(|note| note.key() == Ok(BUILT_IN))
        .and_then(|note| note.value().ok().map(str::to_owned));
    remove(path)?;
    let is_small_file =
        entry.header().entry_type().is_file() && entry.size() <= relocation::MAX_BYTES;
    if entry.unpack_in(workspace)?
        && is_small_file
        && let Some(built_in) = built_in.filter(|folder| folder.starts_with('/'))
    {
        relocation::relocate(path, &built_in, &text(workspace))?;
    }
    Ok(())
}
