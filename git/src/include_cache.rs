//! Keeps on disk each blob's scan, so that a plan reads only the files that are new.
//!
//! One line per blob, `BLOB <tab> CHECKSUM <tab> KINDS <tab> NAME...`, only ever appended. A line that is torn, damaged or from
//! another version fails its checksum and is scanned again. Nothing here can fail a plan.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::PathBuf;

use itertools::Itertools;
use weft_pipelines::change::{SCANNER_VERSION, Scan};

/// A cache that has grown to this size starts again with the lines that are in use.
const SIZE_LIMIT: u64 = 24 << 20;

pub(crate) struct IncludeCache {
    path: PathBuf,
    /// The rest of each line by its blob, loaded on first use.
    stored: Option<HashMap<String, String>>,
    is_full: bool,
    /// Lines to write when this is dropped.
    pending: String,
}

impl IncludeCache {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self {
            path,
            stored: None,
            is_full: false,
            pending: String::new(),
        }
    }

    pub(crate) fn recall(&mut self, blob: &str) -> Option<Scan> {
        if self.stored.is_none() {
            self.stored = Some(self.load().unwrap_or_default());
        }
        let (stated, fields) = self.stored.as_ref()?.get(blob)?.split_once('\t')?;
        if stated != checksum(blob, fields) {
            return None;
        }
        let (kinds, names) = fields.split_once('\t')?;
        let scan = Scan {
            includes: names.split_terminator('\t').map(str::to_owned).collect(),
            kernels: kinds
                .split_whitespace()
                .filter_map(|kind| kind.parse().ok())
                .collect(),
        };
        if self.is_full {
            self.remember(blob, &scan);
        }
        Some(scan)
    }

    pub(crate) fn remember(&mut self, blob: &str, scan: &Scan) {
        let fields = format!(
            "{}\t{}",
            scan.kernels.iter().join(" "),
            scan.includes.join("\t")
        );
        // The line ending comes first, to close a line that a killed process left open.
        self.pending += &format!("\n{blob}\t{}\t{fields}", checksum(blob, &fields));
    }

    fn load(&mut self) -> io::Result<HashMap<String, String>> {
        let mut bytes = Vec::new();
        self.is_full = File::open(&self.path)?
            .take(SIZE_LIMIT)
            .read_to_end(&mut bytes)? as u64
            == SIZE_LIMIT;
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.split('\n').filter_map(|line| line.split_once('\t'));
        Ok(lines
            .map(|(blob, rest)| (blob.to_owned(), rest.to_owned()))
            .collect())
    }

    fn save(&self) -> io::Result<()> {
        if let Some(folder) = self.path.parent().filter(|folder| !folder.exists()) {
            fs::create_dir(folder)?;
        }
        if self.is_full {
            fs::remove_file(&self.path)?;
        }
        File::options()
            .create(true)
            .append(true)
            .open(&self.path)?
            .write_all(self.pending.as_bytes())
    }
}

impl Drop for IncludeCache {
    fn drop(&mut self) {
        if !self.pending.is_empty()
            && let Err(error) = self.save()
        {
            tracing::debug!(path = %self.path.display(), %error, "could not save the include cache");
        }
    }
}

fn checksum(blob: &str, fields: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (SCANNER_VERSION, blob, fields).hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
