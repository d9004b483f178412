//! The list of checksums that `sha256sum --check` reads.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

const FILE: &str = "SHA256SUMS";
/// Used where the artifacts bring a list of their own.
const OTHER_FILE: &str = "SHA256SUMS.weft";

/// By path, from the folder that the list is written to.
#[derive(Default)]
pub(super) struct Checksums(BTreeMap<PathBuf, String>);

impl Checksums {
    /// Adds the files of a tar archive that was unpacked in `folder`. What else lies there is not listed.
    pub(super) fn add(&mut self, folder: &Path, archive: impl Read) -> io::Result<()> {
        let place = |path: &Path| {
            let parts = path
                .components()
                .filter(|it| matches!(it, Component::Normal(_)));
            folder.join(parts.collect::<PathBuf>())
        };
        for entry in tar::Archive::new(archive).entries()? {
            let mut entry = entry?;
            let (path, kind) = (place(&entry.path()?), entry.header().entry_type());
            let sum = if kind.is_hard_link() {
                entry
                    .link_name()?
                    .and_then(|to| self.0.get(&place(&to)).cloned())
            } else if kind.is_file() || kind.is_gnu_sparse() {
                Some(sum_of(&mut entry)?)
            } else {
                None
            };
            self.0.extend(sum.map(|sum| (path, sum)));
        }
        Ok(())
    }

    /// Writes the list into `folder` and gives its path, unless it is empty.
    pub(super) fn write(&self, folder: &Path) -> Result<Option<PathBuf>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let is_taken = self.0.keys().any(|path| path.starts_with(FILE));
        let path = folder.join(if is_taken { OTHER_FILE } else { FILE });
        let written = || -> io::Result<()> {
            // Renaming replaces a link of that name, where writing would follow it.
            let mut file = crate::platform::public_file(folder)?;
            let lines = self.0.iter().flat_map(|(path, sum)| line(path, sum));
            file.write_all(&lines.collect::<Vec<u8>>())?;
            Ok(file.persist(&path).map(drop)?)
        };
        written().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Some(path))
    }
}

fn sum_of(file: &mut impl Read) -> io::Result<String> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hash.finalize())),
            read => hash.update(&buffer[..read]),
        }
    }
}

/// A line that starts with a backslash has its name escaped.
fn line(path: &Path, sum: &str) -> Vec<u8> {
    let parts: Vec<&[u8]> = path.iter().map(OsStr::as_encoded_bytes).collect();
    let name = parts.join(&b'/');
    let escaped = name.iter().flat_map(|byte| match byte {
        b'\\' => br"\\",
        b'\n' => br"\n",
        b'\r' => br"\r",
        other => std::slice::from_ref(other),
    });
    let escaped: Vec<u8> = escaped.copied().collect();
    let mark: &[u8] = if escaped == name { b"" } else { b"\\" };
    [mark, sum.as_bytes(), b"  ", &escaped, b"\n"].concat()
}
