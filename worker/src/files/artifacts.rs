//! Packs a job's `artifacts` as a tar archive with zstd.

use std::collections::{BTreeMap, HashMap};
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tar::{EntryType, Header};
use weft_pipelines::Spec;
use weft_protocol::worker::ArtifactDigests;

use super::paths::Reach;
use super::ration::Tally;
use super::selection::{self, Entry, unreadable};
use super::{Place, create_private, digests, relocation, text};
use crate::job::Fault;
use crate::platform;

const FASTEST: i32 = 1;
/// The header that says where a file was built. Every tar ignores it.
pub(super) const BUILT_IN: &str = "comment";

/// A job's artifacts, ready to upload.
pub(crate) struct Packed {
    pub archive: PathBuf,
    /// For a job that passed, and that one with `reuse: inputs` builds on.
    pub digests: Option<ArtifactDigests>,
}

/// Writes the archive to `to`, unless there is nothing to pack. If the job `has_passed`, a path that it did not make is
/// its fault.
pub(crate) fn pack(
    workspace: Place,
    spec: &Spec,
    reach: Reach,
    has_passed: bool,
    to: &Path,
) -> Result<Option<Packed>, Fault> {
    let entries = selection::select(workspace.folder, &spec.artifacts, reach, has_passed)?;
    if entries.is_empty() {
        return Ok(None);
    }
    check_size(&entries)?;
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
    let wants_digests = has_passed && spec.repeatable;
    Ok(Some(Packed {
        archive: to.to_owned(),
        digests: wants_digests
            .then(|| digests::of(&entries, workspace))
            .flatten(),
    }))
}

/// Refuses what is beyond a limit before any of it is read, since a sparse file is made at once and takes hours to pack.
fn check_size(entries: &BTreeMap<PathBuf, Entry>) -> Result<(), Fault> {
    let mut tally = Tally::default();
    for entry in entries.values() {
        // Packing it reports a file that cannot be read.
        let file = match entry {
            Entry::Content(path) => path.symlink_metadata().ok().filter(Metadata::is_file),
            Entry::Link { .. } => None,
        };
        tally
            .add(file.map_or(0, |file| file.len()))
            .map_err(|error| Fault::Job(format!("its artifacts are not kept: {error}")))?;
    }
    Ok(())
}

/// The mode that a file has in an archive. Windows has no bit for programs, so there a file gets it by how it starts: as a
/// script, or as a program for Linux, Windows or macOS.
pub(super) fn mode_of(path: &Path, found: &Metadata) -> u32 {
    const PROGRAM_STARTS: [&[u8]; 4] = [b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe"];
    let mut start = Vec::new();
    if !platform::HAS_EXECUTABLE_BITS && found.is_file() {
        // Packing it reports a file that cannot be read.
        File::open(path)
            .and_then(|file| file.take(4).read_to_end(&mut start))
            .ok();
    }
    let is_program = PROGRAM_STARTS.iter().any(|known| start.starts_with(known));
    platform::mode(found) | if is_program { 0o111 } else { 0 }
}

struct Packer<'a, W: Write> {
    archive: tar::Builder<W>,
    workspace: Place<'a>,
    /// Of files that may come under several names, by device and inode.
    first_names: HashMap<(u64, u64), PathBuf>,
}

impl<W: Write> Packer<'_, W> {
    fn add(&mut self, name: &Path, entry: &Entry) -> Result<(), Fault> {
        let (Entry::Content(path) | Entry::Link { path, .. }) = entry;
        let file = path
            .symlink_metadata()
            .map_err(|error| unreadable(name, &error))?;
        let inode = platform::inode(path, &file).map_err(|error| unreadable(name, &error))?;
        let identity = (inode.device, inode.number);
        let mut header = Header::new_gnu();
        header.set_metadata(&file);
        header.set_mode(mode_of(path, &file) & 0o777);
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
            if relocation::applies_to(path, file.len()) {
                self.archive
                    .append_pax_extensions([(BUILT_IN, text(self.workspace.seen_as).as_bytes())])?;
            }
            let content = io::BufReader::with_capacity(1 << 18, content.take(file.len()));
            self.archive.append_data(&mut header, name, content)?;
            if inode.links > 1 || !path.starts_with(self.workspace.folder) {
                self.first_names.insert(identity, name.to_owned());
            }
        }
        Ok(())
    }
}
