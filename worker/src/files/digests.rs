//! Hashes a job's artifacts, so that the server can tell whether another job's are equivalent.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use weft_protocol::worker::{ArtifactDigests, MAX_DIGEST_BYTES};

use super::selection::Entry;
use super::{relocation, text};

/// What JSON adds to a name: its digest, quotes and separators.
const BYTES_PER_ENTRY: usize = 64 + 6;

/// The digest of each entry. `None` if they cannot all be given, since a list that lacked one would hide its changes.
pub(super) fn of(entries: &BTreeMap<PathBuf, Entry>, workspace: &Path) -> Option<ArtifactDigests> {
    let size: usize = entries
        .keys()
        .map(|name| name.as_os_str().len() + BYTES_PER_ENTRY)
        .sum();
    if size >= MAX_DIGEST_BYTES {
        return None;
    }
    let named = |(name, entry): (&PathBuf, &Entry)| {
        Some((name.to_str()?.to_owned(), digest(entry, workspace).ok()?))
    };
    entries.iter().map(named).collect()
}

/// Covers all that a job which gets the entry can learn of it, but for its time.
fn digest(entry: &Entry, workspace: &Path) -> io::Result<String> {
    let hash = match entry {
        Entry::Link { target, .. } => Sha256::new()
            .chain_update("link ")
            .chain_update(target.as_os_str().as_bytes()),
        Entry::Content(path) => {
            let found = path.symlink_metadata()?;
            // The mode also says whether it is a file or a folder.
            let hash = Sha256::new().chain_update(format!("mode {:o} ", found.mode()));
            match found.is_file() {
                true => hash.chain_update(of_content(path, found.len(), &text(workspace))?),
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
        Some(content) => [b"relocated ", content.replace(workspace, "\0").as_bytes()].concat(),
        None => [
            b"content ".as_slice(),
            &weft_binaries::equivalence_digest(File::open(path)?)?,
        ]
        .concat(),
    })
}
