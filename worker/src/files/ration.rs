//! Bounds what a tar archive may ask of its reader. A few compressed bytes can stand for any amount, and `tar` holds a
//! file's headers in memory, however long they say they are.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

/// Of one attempt's artifacts.
pub(super) const MAX_FILES: usize = 2_000_000;
/// The same, unpacked.
const MAX_BYTES: u64 = 512 << 30;
/// Of one file among artifacts or in a cache.
const MAX_HEADERS: u64 = 64 << 10;

#[derive(Debug, thiserror::Error)]
enum Excess {
    #[error("one file has more than {kib} KiB of headers")]
    Headers { kib: u64 },
    #[error("they are more than {} files; name fewer in `artifacts`", MAX_FILES)]
    Files,
    #[error("they have more than {} GiB, unpacked; name fewer in `artifacts`", MAX_BYTES >> 30)]
    Bytes,
}

/// Whether the error is about a limit, and so would be the same on every runner.
pub(crate) fn is_excess(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<Excess>())
}

/// How much one attempt's artifacts come to so far.
#[derive(Default)]
pub(super) struct Tally {
    files: usize,
    bytes: u64,
}

impl Tally {
    /// Counts one more file, link or folder.
    pub(super) fn add(&mut self, bytes: u64) -> io::Result<()> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(bytes);
        if self.files > MAX_FILES {
            Err(io::Error::other(Excess::Files))
        } else if self.bytes > MAX_BYTES {
            Err(io::Error::other(Excess::Bytes))
        } else {
            Ok(())
        }
    }
}

/// How much more of an archive may be read.
#[derive(Clone)]
pub(crate) struct Ration {
    /// What may lie between two files' contents, or after the last.
    headers: u64,
    left: Rc<Cell<u64>>,
}

impl Default for Ration {
    fn default() -> Self {
        Self::new(MAX_HEADERS)
    }
}

impl Ration {
    pub(crate) fn new(headers: u64) -> Self {
        Self {
            headers,
            left: Rc::new(Cell::new(headers)),
        }
    }

    /// Give each of its entries to [`Self::admit`].
    pub(crate) fn open<R: Read>(&self, source: R) -> tar::Archive<Rationed<R>> {
        tar::Archive::new(Rationed {
            source,
            ration: self.clone(),
        })
    }

    /// Lets a plain file's content be read or passed over, and then the next entry's headers.
    pub(crate) fn admit(&self, entry: &tar::Entry<impl Read>) {
        let is_file = entry.header().entry_type().is_file();
        let content = if is_file { entry.size() } else { 0 };
        self.left.set(content.saturating_add(self.headers));
    }
}

/// A reader that fails once it has given its ration.
pub(crate) struct Rationed<R> {
    source: R,
    ration: Ration,
}

impl<R: Read> Read for Rationed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        let Some(left) = self.ration.left.get().checked_sub(length as u64) else {
            let kib = self.ration.headers >> 10;
            return Err(io::Error::other(Excess::Headers { kib }));
        };
        self.ration.left.set(left);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn artifacts_may_reach_each_limit_but_not_pass_it() {
        for (files, bytes, words) in [(MAX_FILES, 0, "2000000 files"), (512, 1 << 30, "512 GiB")] {
            let mut tally = Tally::default();
            (0..files).for_each(|_| tally.add(bytes).unwrap());
            let error = tally.add(1).unwrap_err();
            assert!(is_excess(&error) && error.to_string().contains(words));
        }
    }
}
