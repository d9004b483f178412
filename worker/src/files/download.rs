//! Unpacks artifacts for a person, exactly as they were sent.

use std::io::{self, Read};
use std::path::Path;

use super::link_copies::LinkCopies;
use super::names::Names;
use super::ration::{Ration, Tally};
use crate::platform;

/// Unpacks a tar archive in a folder that exists. Where the system cannot hold a name, or would take two for one, it fails
/// with the cause. On Windows a link becomes a copy.
pub fn unpack_download(archive: impl Read, folder: &Path) -> io::Result<()> {
    let folder = platform::real_path(folder)?;
    let (mut names, mut link_copies) = (Names::of_this_system(), LinkCopies::default());
    let (ration, mut tally) = (Ration::default(), Tally::default());
    let (mut archive, mut folders) = (ration.open(archive), Vec::new());
    for entry in archive.entries()? {
        let mut entry = entry?;
        tally.add(entry.size())?;
        ration.admit(&entry);
        names.admit_entry(&folder, &entry)?;
        if entry.header().entry_type().is_dir() {
            folders.push(entry);
        } else if !link_copies.put_off(&entry)? {
            entry.unpack_in(&folder)?;
        }
    }
    // Last, since a read-only folder takes no files.
    for mut entry in folders.into_iter().rev() {
        entry.unpack_in(&folder)?;
    }
    link_copies.make(&folder, &mut Default::default())
}
