//! Packs a job's `artifacts` as a tar archive with zstd, and unpacks those of its needs.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tar::{EntryType, Header};
use walkdir::WalkDir;

use super::patterns::{Pattern, Patterns, covers};
use super::{create_private, paths, remove, text};
use crate::job::Fault;

const FASTEST: i32 = 1;
/// The header that says where a file was built. Every tar ignores it.
const BUILT_IN: &str = "comment";
const MAX_RELOCATED: u64 = 16 << 20;

/// With `must_exist`, a path that the job did not make is its fault. False if there was nothing to pack.
pub(crate) fn pack(
    workspace: &Path,
    patterns: &[String],
    must_exist: bool,
    to: &Path,
) -> Result<bool, Fault> {
    let names = select(workspace, patterns, must_exist)?;
    if names.is_empty() {
        return Ok(false);
    }
    let mut encoder = zstd::Encoder::new(create_private(to)?, FASTEST)?;
    encoder.include_checksum(true)?;
    let mut packer = Packer {
        archive: tar::Builder::new(encoder),
        workspace,
        first_names: HashMap::new(),
    };
    for name in &names {
        packer.add(name)?;
    }
    packer.archive.into_inner()?.finish()?;
    Ok(true)
}

/// From the workspace, with folders before what they hold.
fn select(
    workspace: &Path,
    patterns: &[String],
    must_exist: bool,
) -> Result<BTreeSet<PathBuf>, Fault> {
    let patterns =
        Patterns::new(workspace, patterns).map_err(|error| Fault::Job(error.to_string()))?;
    let mut names = BTreeSet::new();
    for Pattern {
        text: pattern,
        fixed,
        glob,
    } in &patterns.wanted
    {
        let real = paths::resolve(workspace, fixed).ok_or_else(|| outside(fixed))?;
        // A path that is or passes a link brings both the link and what it leads to.
        let link = fixed
            .ancestors()
            .find(|part| workspace.join(part).is_symlink())
            .and_then(|link| {
                Some(paths::resolve(workspace, link.parent()?)?.join(link.file_name()?))
            });
        let mut found = false;
        let entries = real
            .exists()
            .then(|| WalkDir::new(&real))
            .into_iter()
            .flatten();
        for entry in entries {
            let entry = entry.map_err(|error| {
                Fault::Job(format!("the artifact {pattern} cannot be read: {error}"))
            })?;
            let name = paths::relative(workspace, entry.path());
            let as_written = fixed.join(entry.path().strip_prefix(&real).unwrap_or(&name));
            let as_written = as_written.strip_prefix(".").unwrap_or(&as_written);
            let wanted = glob.as_ref().is_none_or(|glob| covers(glob, as_written))
                && !patterns.excludes(&name);
            // A checkout's .git points into this runner's own store.
            if wanted
                && entry.path() != workspace
                && !name.components().any(|part| part.as_os_str() == ".git")
            {
                names.insert(name);
                found = true;
            }
        }
        if must_exist && !found {
            return Err(Fault::Job(format!(
                "the job made nothing at {pattern}; check `artifacts`"
            )));
        }
        names.extend(
            link.filter(|_| found)
                .map(|link| paths::relative(workspace, &link)),
        );
    }
    Ok(names)
}

fn outside(name: &Path) -> Fault {
    let name = name.display();
    Fault::Job(format!(
        "the artifact {name} leads outside the workspace; copy it in, or leave it out with \"!{name}\""
    ))
}

struct Packer<'a, W: Write> {
    archive: tar::Builder<W>,
    workspace: &'a Path,
    /// Of files with several names, by inode.
    first_names: HashMap<u64, PathBuf>,
}

impl<W: Write> Packer<'_, W> {
    fn add(&mut self, name: &Path) -> Result<(), Fault> {
        let path = self.workspace.join(name);
        let unreadable = |error| {
            Fault::Job(format!(
                "the artifact {} cannot be read: {error}",
                name.display()
            ))
        };
        let file = path.symlink_metadata().map_err(unreadable)?;
        let mut header = Header::new_gnu();
        header.set_metadata(&file);
        header.set_mode(file.mode() & 0o777);
        header.set_uid(0);
        header.set_gid(0);
        if file.is_symlink() {
            let real = paths::resolve(self.workspace, name).ok_or_else(|| outside(name))?;
            let (written, folder) = (path.read_link()?, path.parent().unwrap_or(self.workspace));
            // The workspace has another path on the next runner.
            let target = if written.is_absolute() {
                paths::relative(folder, &real)
            } else {
                written
            };
            self.archive.append_link(&mut header, name, target)?;
        } else if file.is_dir() {
            self.archive.append_data(&mut header, name, io::empty())?;
        } else if let Some(first) = self.first_names.get(&file.ino()) {
            header.set_entry_type(EntryType::Link);
            header.set_size(0);
            self.archive.append_link(&mut header, name, first)?;
        } else if file.is_file() {
            let content = File::open(&path).map_err(unreadable)?;
            if holds_build_paths(name) && file.len() <= MAX_RELOCATED {
                self.archive
                    .append_pax_extensions([(BUILT_IN, text(self.workspace).as_bytes())])?;
            }
            self.archive.append_data(
                &mut header,
                name,
                io::BufReader::with_capacity(1 << 18, content.take(file.len())),
            )?;
            if file.nlink() > 1 {
                self.first_names.insert(file.ino(), name.to_owned());
            }
        }
        Ok(())
    }
}

/// CTest names its programs by their absolute paths, so its files must follow the build to the runner that tests it.
fn holds_build_paths(name: &Path) -> bool {
    name.extension().is_some_and(|end| end == "cmake")
        || ["DartConfiguration.tcl", "CMakeCache.txt"]
            .iter()
            .any(|file| name.ends_with(file))
}

/// Nothing is written outside the workspace, whatever the archive holds.
pub(crate) fn unpack(archive: &Path, workspace: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(zstd::Decoder::new(File::open(archive)?)?);
    let mut folders = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = entry.path()?.into_owned();
        let path = name
            .parent()
            .and_then(|folder| Some(paths::resolve(workspace, folder)?.join(name.file_name()?)));
        let path = path.ok_or_else(|| {
            io::Error::other(format!("{} leads outside the workspace", name.display()))
        })?;
        if entry.header().entry_type().is_dir() {
            if !path.symlink_metadata().is_ok_and(|there| there.is_dir()) {
                remove(&path)?;
                fs::create_dir_all(&path)?;
            }
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            folders.push((path, entry.header().mode()? & 0o777));
            continue;
        }
        let mut notes = entry.pax_extensions()?.into_iter().flatten().flatten();
        let built_in = notes
            .find(|note| note.key() == Ok(BUILT_IN))
            .and_then(|note| note.value().ok().map(str::to_owned));
        remove(&path)?;
        let is_small_file = entry.header().entry_type().is_file() && entry.size() <= MAX_RELOCATED;
        if entry.unpack_in(workspace)?
            && let Some(built_in) =
                built_in.filter(|folder| is_small_file && folder.starts_with('/'))
        {
            relocate(&path, &built_in, &text(workspace))?;
        }
    }
    // Last, since a read-only folder takes no files. By then a link may stand where a folder stood.
    for (folder, mode) in folders
        .into_iter()
        .rev()
        .filter(|(folder, _)| folder.canonicalize().is_ok_and(|real| real == *folder))
    {
        fs::set_permissions(folder, Permissions::from_mode(mode))?;
    }
    // The checksum follows the archive's end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

fn relocate(path: &Path, from: &str, to: &str) -> io::Result<()> {
    let Some(content) = fs::read_to_string(path)
        .ok()
        .filter(|content| from != to && content.contains(from))
    else {
        return Ok(());
    };
    let old = path.metadata()?;
    fs::remove_file(path)?;
    let mut file = File::create_new(path)?;
    file.write_all(content.replace(from, to).as_bytes())?;
    file.set_permissions(old.permissions())?;
    file.set_modified(old.modified()?)
}
