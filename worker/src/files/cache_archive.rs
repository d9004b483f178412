//! Packs a cache as a tar archive with zstd, and unpacks it again. Build tools go by times, so those are kept exactly.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tar::{EntryType, Header};
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use super::create_private;
use super::inputs::since_1970;
use super::ration::Ration;
use crate::platform::{self, set_modified, symlink};

const FASTEST: i32 = 1;
/// The header that holds a time with its fraction of a second.
const MODIFIED: &str = "mtime";
/// What each file, link and folder counts for, beside its content.
const ENTRY_BYTES: u64 = 512;

/// What a folder holds, as far as can be told without reading its files.
pub(super) struct Survey {
    /// Changes with any name, mode, size or file's time.
    pub version: String,
    pub bytes: u64,
}

pub(super) fn survey(folder: &Path) -> io::Result<Survey> {
    let (mut hash, mut bytes) = (Sha256::new(), 0_u64);
    for entry in entries(folder) {
        let (name, found) = entry?;
        hash.update(name.as_os_str().as_encoded_bytes());
        hash.update(format!("\0{} ", platform::mode(&found) & 0o170_777));
        // A folder's time changes whenever the cache is moved into a workspace.
        if !found.is_dir() {
            let time = since_1970(found.modified()?);
            let (seconds, nanos) = (time.as_secs(), time.subsec_nanos());
            hash.update(format!("{} {seconds} {nanos}\0", found.len()));
            bytes = bytes.saturating_add(found.len());
        }
        bytes = bytes.saturating_add(ENTRY_BYTES);
    }
    Ok(Survey {
        version: hex::encode(&hash.finalize()[..16]),
        bytes,
    })
}

/// The files, links and folders in `folder`, each folder before what it holds. No link is followed.
fn entries(folder: &Path) -> impl Iterator<Item = io::Result<(PathBuf, fs::Metadata)>> {
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name();
    let listed = walk.into_iter().map(move |entry| {
        let entry = entry?;
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        Ok((name.to_owned(), entry.path().symlink_metadata()?))
    });
    let is_plain = |found: &fs::Metadata| found.is_file() || found.is_dir() || found.is_symlink();
    listed.filter(move |entry| entry.as_ref().map_or(true, |(_, found)| is_plain(found)))
}

pub(super) fn pack(folder: &Path, to: &Path, stop: &CancellationToken) -> io::Result<()> {
    let mut encoder = zstd::Encoder::new(create_private(to)?, FASTEST)?;
    encoder.include_checksum(true)?;
    let mut archive = tar::Builder::new(encoder);
    for entry in entries(folder) {
        if stop.is_cancelled() {
            return Err(io::Error::other("its worker was stopped"));
        }
        let (name, found) = entry?;
        let (path, time) = (folder.join(&name), since_1970(found.modified()?));
        let time = format!("{}.{:09}", time.as_secs(), time.subsec_nanos());
        archive.append_pax_extensions([(MODIFIED, time.as_bytes())])?;
        let mut header = Header::new_gnu();
        header.set_metadata(&found);
        if found.is_symlink() {
            archive.append_link(&mut header, name, path.read_link()?)?;
        } else if found.is_dir() {
            archive.append_data(&mut header, name, io::empty())?;
        } else {
            let content = BufReader::with_capacity(1 << 18, File::open(path)?.take(found.len()));
            archive.append_data(&mut header, name, content)?;
        }
    }
    archive.into_inner()?.finish().map(drop)
}

/// Unpacks up to `limit` bytes into the new folder `to`. An entry must be new, and lie in a folder that the archive has
/// made, so none can be written through a link or outside.
pub(super) fn unpack(archive: &Path, to: &Path, limit: u64) -> io::Result<()> {
    fs::create_dir(to)?;
    let ration = Ration::default();
    let mut archive = ration.open(zstd::Decoder::new(File::open(archive)?)?);
    let (mut made, mut folders) = (HashSet::from([PathBuf::new()]), Vec::new());
    let mut room = limit;
    for entry in archive.entries()? {
        let mut entry = entry?;
        ration.admit(&entry);
        let name = entry.path()?.into_owned();
        let refusal = |why| io::Error::other(format!("{name:?} {why}"));
        let is_inside = matches!(name.components().next_back(), Some(Component::Normal(_)))
            && name.parent().is_some_and(|folder| made.contains(folder));
        if !is_inside {
            return Err(refusal("is not inside the cache"));
        }
        room = room
            .checked_sub(entry.size().saturating_add(ENTRY_BYTES))
            .ok_or_else(|| refusal("makes it larger than the server's --cache-size"))?;
        let time = exact_time(&mut entry).ok_or_else(|| refusal("has no time"))?;
        let mode = entry.header().mode()? & 0o777;
        let path = to.join(&name);
        match entry.header().entry_type() {
            EntryType::Directory => {
                fs::create_dir(&path)?;
                made.insert(name);
                folders.push((path, mode, time));
                continue;
            }
            EntryType::Symlink => symlink(entry.link_name()?.unwrap_or_default(), &path)?,
            EntryType::Regular => {
                let mut file = io::BufWriter::with_capacity(1 << 18, File::create_new(&path)?);
                io::copy(&mut entry, &mut file)?;
                drop(file.into_inner()?);
                platform::set_mode(&path, mode)?;
            }
            _ => return Err(refusal("is no file, link or folder")),
        }
        set_modified(&path, time)?;
    }
    // The checksum follows the archive's end.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    // Last, since a read-only folder takes no files, and each file changes its folder's time.
    folders
        .into_iter()
        .rev()
        .try_for_each(|(path, mode, time)| {
            set_modified(&path, time).and_then(|()| platform::set_mode(&path, mode))
        })
}

fn exact_time(entry: &mut tar::Entry<impl Read>) -> Option<Duration> {
    let mut notes = entry.pax_extensions().ok()??.flatten();
    let note = notes.find(|note| note.key() == Ok(MODIFIED))?;
    let (seconds, nanos) = note.value().ok()?.split_once('.')?;
    let seconds = u64::try_from(seconds.parse::<i64>().ok()?).ok()?;
    let nanos = nanos.parse().ok().filter(|nanos| *nanos < 1_000_000_000)?;
    Some(Duration::new(seconds, nanos))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;
    use std::process::Command;

    use tempfile::TempDir;

    use super::*;

    #[test]
    fn a_cache_comes_back_exactly_unless_it_is_damaged_or_too_large() {
        let top = TempDir::new().unwrap();
        let at = |name: &str| top.path().join(name);
        let script = "mkdir -p from/a/empty; cd from; seq 9999 > a/k.o; ln a/k.o same; ln -s /nowhere link; mkfifo pipe
            touch \"$(printf 'odd\\377%0200d' 0)\"; touch -d '2020-01-01 00:00:00.123456789' a/k.o; chmod 500 a/empty";
        let mut shell = Command::new("sh");
        let status = shell.args(["-ec", script]).current_dir(&top).status();
        assert!(status.unwrap().success());
        pack(&at("from"), &at("archive"), &CancellationToken::new()).unwrap();
        let Survey { version, bytes } = survey(&at("from")).unwrap();

        unpack(&at("archive"), &at("to"), bytes).unwrap();
        assert_eq!(survey(&at("to")).unwrap().version, version);
        assert_eq!(at("to/same").metadata().unwrap().mtime_nsec(), 123_456_789);
        fs::write(at("to/same"), "").unwrap();
        assert_ne!(survey(&at("to")).unwrap().version, version);

        assert!(unpack(&at("archive"), &at("large"), bytes / 2).is_err());
        let whole = fs::read(at("archive")).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        let cut = &whole[..whole.len() - 2];
        for (name, damaged) in [("flipped", &flipped[..]), ("cut", cut), ("empty", &[])] {
            fs::write(at("archive"), damaged).unwrap();
            assert!(unpack(&at("archive"), &at(name), bytes).is_err(), "{name}");
        }
    }

    #[test]
    fn no_archive_writes_outside_its_folder() {
        use EntryType::{Directory, Link, Regular, Symlink};
        let top = TempDir::new().unwrap();
        let outside = top.path().join("outside");
        fs::create_dir(&outside).unwrap();
        let absolute = outside.join("file");
        let archives: [&[(EntryType, &str, &str)]; 7] = [
            &[(Regular, "../outside/file", "")],
            &[(Regular, absolute.to_str().unwrap(), "")],
            &[(Directory, "..", "")],
            &[(Symlink, "a", "../outside"), (Regular, "a/file", "")],
            &[(Symlink, "a", "../outside/file"), (Regular, "a", "")],
            &[(Symlink, "a", "../outside"), (Directory, "a/", "")],
            &[(Link, "a", "../archive")],
        ];
        for (number, entries) in archives.into_iter().enumerate() {
            let mut archive = tar::Builder::new(Vec::new());
            for (kind, name, target) in entries {
                let mut header = Header::new_gnu();
                header.set_entry_type(*kind);
                header.set_size(0);
                header.set_mode(0o755);
                header.set_link_name_literal(target).unwrap();
                header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
                header.set_cksum();
                let time = [(MODIFIED, &b"1.0"[..])];
                archive.append_pax_extensions(time).unwrap();
                archive.append(&header, io::empty()).unwrap();
            }
            let (file, to) = (top.path().join("archive"), number.to_string());
            let packed = zstd::encode_all(&archive.into_inner().unwrap()[..], FASTEST);
            fs::write(&file, packed.unwrap()).unwrap();
            let unpacked = unpack(&file, &top.path().join(to), u64::MAX);
            assert!(unpacked.is_err(), "{entries:?}");
            assert_eq!(outside.read_dir().unwrap().count(), 0, "{entries:?}");
        }
    }
}
