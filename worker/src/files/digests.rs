//! Hashes a job's artifacts, so that the server can tell whether another job's are equivalent.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use weft_protocol::worker::{ArtifactDigests, MAX_DIGEST_BYTES};

use super::selection::Entry;
use super::{Place, artifacts, paths, relocation, text};

/// What JSON adds to a name: its digest, quotes and separators.
const BYTES_PER_ENTRY: usize = 64 + 6;

/// The digest of each entry. `None` if they cannot all be given, since a list that lacked one would hide its changes.
pub(super) fn of(entries: &BTreeMap<PathBuf, Entry>, workspace: Place) -> Option<ArtifactDigests> {
    let size: usize = entries
        .keys()
        .map(|name| name.as_os_str().len() + BYTES_PER_ENTRY)
        .sum();
    if size >= MAX_DIGEST_BYTES {
        return None;
    }
    let mut libraries = Libraries {
        workspace: workspace.folder,
        known: HashMap::new(),
    };
    let named = |(name, entry): (&PathBuf, &Entry)| {
        let digest = digest(entry, workspace.seen_as, &mut libraries).ok()?;
        name.to_str().map(|_| (paths::with_slashes(name), digest))
    };
    entries.iter().map(named).collect()
}

/// Covers all that a job which gets the entry can learn of it, but for its time.
fn digest(entry: &Entry, workspace: &Path, libraries: &mut Libraries) -> io::Result<String> {
    let hash = match entry {
        Entry::Link { target, .. } => Sha256::new()
            .chain_update("link ")
            .chain_update(target.as_os_str().as_encoded_bytes()),
        Entry::Content(path) => {
            let found = path.symlink_metadata()?;
            // The mode also says whether it is a file or a folder.
            let hash =
                Sha256::new().chain_update(format!("mode {:o} ", artifacts::mode_of(path, &found)));
            match found.is_file() {
                true => hash
                    .chain_update(of_content(path, found.len(), &text(workspace))?)
                    .chain_update(libraries.reached_from(path)?),
                false => hash,
            }
        }
    };
    Ok(hex::encode(hash.finalize()))
}

fn of_content(path: &Path, length: u64, workspace: &str) -> io::Result<Vec<u8>> {
    let relocated =
        relocation::applies_to(path, length).then(|| relocation::text_naming(path, workspace));
    Ok(match relocated.flatten() {
        // Whoever gets the file finds their own workspace's path there. The text itself holds no NUL.
        Some(content) => [
            b"relocated ",
            relocation::replace_folder(&content, workspace, "\0").as_bytes(),
        ]
        .concat(),
        None => [
            b"content ".as_slice(),
            &weft_binaries::equivalence_digest(File::open(path)?)?,
        ]
        .concat(),
    })
}

/// The shared libraries in a workspace on the runner. A program that was not built at the fixed path can load them from
/// there in a later job, although they are not among the artifacts that the job got.
struct Libraries<'a> {
    workspace: &'a Path,
    /// For each folder, the digest of its libraries and the folders that they look in.
    known: HashMap<PathBuf, (Vec<u8>, Vec<PathBuf>)>,
}

impl Libraries<'_> {
    /// The digests of all those that `program` could load. It is empty if there are none.
    fn reached_from(&mut self, program: &Path) -> io::Result<Vec<u8>> {
        let mut to_visit = weft_binaries::library_folders(File::open(program)?);
        let mut visited = BTreeSet::new();
        let mut digests = Vec::new();
        while let Some(folder) = to_visit.pop() {
            let real = folder
                .canonicalize()
                .ok()
                .filter(|_| folder.starts_with(self.workspace));
            let Some(folder) =
                real.filter(|real| real.starts_with(self.workspace) && real.is_dir())
            else {
                continue;
            };
            if !visited.insert(folder.clone()) {
                continue;
            }
            if !self.known.contains_key(&folder) {
                self.known.insert(folder.clone(), libraries_in(&folder)?);
            }
            let (digest, further) = &self.known[&folder];
            digests.extend(digest);
            to_visit.extend(further.iter().cloned());
        }
        Ok(digests)
    }
}

fn libraries_in(folder: &Path) -> io::Result<(Vec<u8>, Vec<PathBuf>)> {
    let mut hash = Sha256::new();
    let mut further = Vec::new();
    for entry in walkdir::WalkDir::new(folder)
        .max_depth(1)
        .sort_by_file_name()
    {
        let entry = entry?;
        if entry.file_type().is_file() && entry.file_name().to_string_lossy().contains(".so") {
            hash.update(entry.file_name().as_encoded_bytes());
            hash.update(weft_binaries::equivalence_digest(File::open(
                entry.path(),
            )?)?);
            further.extend(weft_binaries::library_folders(File::open(entry.path())?));
        }
    }
    Ok((hash.finalize().to_vec(), further))
}
