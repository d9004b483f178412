//! A job's output: masked, capped, and spooled to a file that a reader follows at its own pace.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::watch;
use weft_protocol::worker::{MAX_LOG, MAX_LOG_CHUNK};

use super::mask::Masker;
use crate::files;

const MAX_TAIL: u64 = 4 << 20;
/// Room for the line that marks a gap.
const MARK_ROOM: u64 = 128;
/// How long output gathers before a reader gets it.
const GATHER: Duration = Duration::from_millis(200);
const LAST_WORDS: usize = 600;

#[derive(Clone, Copy, Default)]
struct Progress {
    length: u64,
    closed: bool,
}

/// Writing never fails and never waits for the server. Dropping it closes the log.
pub(crate) struct Log {
    path: PathBuf,
    /// Made at the first byte.
    file: Option<File>,
    masker: Option<Masker>,
    /// Bytes that may still go straight to the file. Later ones pass through `tail`.
    head_room: u64,
    tail: VecDeque<u8>,
    tail_size: usize,
    left_out: u64,
    progress: watch::Sender<Progress>,
}

pub(crate) struct LogReader {
    path: PathBuf,
    progress: watch::Receiver<Progress>,
}

impl Log {
    pub(crate) fn new<'a>(
        folder: &Path,
        cap: u64,
        secrets: impl IntoIterator<Item = &'a String>,
    ) -> io::Result<(Self, LogReader)> {
        let (path, (progress, watcher)) = (folder.join("log"), watch::channel(Progress::default()));
        let cap = cap.min(MAX_LOG).saturating_sub(MARK_ROOM);
        let (masker, tail_size) = (Masker::new(secrets)?, MAX_TAIL.min(cap / 2));
        let reader = LogReader {
            path: path.clone(),
            progress: watcher,
        };
        let (head_room, tail_size, tail) = (cap - tail_size, tail_size as usize, VecDeque::new());
        Ok((
            Self {
                path,
                file: None,
                masker,
                head_room,
                tail,
                tail_size,
                left_out: 0,
                progress,
            },
            reader,
        ))
    }

    pub(super) fn write(&mut self, bytes: &[u8]) {
        match self.masker.as_mut().map(|masker| masker.push(bytes)) {
            Some(masked) => self.keep(&masked),
            None => self.keep(bytes),
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let wanted = self.head_room.min(bytes.len() as u64) as usize;
        let written = self.spool(&bytes[..wanted]);
        // When the disk is full the head ends here, and the job goes on.
        self.head_room = if written < wanted {
            0
        } else {
            self.head_room - written as u64
        };
        let rest = &bytes[written..];
        let kept = &rest[rest.len().saturating_sub(self.tail_size)..];
        let excess = (self.tail.len() + kept.len()).saturating_sub(self.tail_size);
        self.tail.drain(..excess);
        self.tail.extend(kept);
        self.left_out += (excess + rest.len() - kept.len()) as u64;
    }

    /// How much of `bytes` reached the file.
    fn spool(&mut self, bytes: &[u8]) -> usize {
        if self.file.is_none() && !bytes.is_empty() {
            self.file = files::create_private(&self.path).ok();
        }
        let mut written = 0;
        while written < bytes.len()
            && let Some(Ok(more @ 1..)) =
                self.file.as_mut().map(|file| file.write(&bytes[written..]))
        {
            written += more;
        }
        self.progress.send_if_modified(|progress| {
            progress.length += written as u64;
            written > 0
        });
        written
    }

    /// The end of the output so far, on one line.
    pub(super) fn last_words(&self) -> String {
        let start = self
            .progress
            .borrow()
            .length
            .saturating_sub(LAST_WORDS as u64);
        let text = read_at(&self.path, start, LAST_WORDS).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let mut lines = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.contains(" --help'"));
        lines.next_back().unwrap_or("it gave no reason").to_owned()
    }

    /// The file, which exists once the job has printed something.
    pub(super) fn path(&self) -> PathBuf {
        self.path.clone()
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        if let Some(masker) = self.masker.take() {
            self.keep(&masker.finish());
        }
        if self.left_out > 0 {
            self.spool(
                format!(
                    "\n[weft: this log is too long; {} bytes are left out here]\n",
                    self.left_out
                )
                .as_bytes(),
            );
        }
        let mut tail = std::mem::take(&mut self.tail);
        self.spool(tail.make_contiguous());
        self.progress.send_modify(|progress| progress.closed = true);
    }
}

impl LogReader {
    /// The next bytes from `offset`, once there are some; `None` at the end of a closed log.
    pub(crate) async fn read(&mut self, offset: u64) -> io::Result<Option<Bytes>> {
        self.progress
            .wait_for(|progress| progress.closed || progress.length > offset)
            .await
            .ok();
        let is_ripe = |progress: &Progress| {
            progress.closed || progress.length >= offset + MAX_LOG_CHUNK as u64
        };
        tokio::time::timeout(GATHER, self.progress.wait_for(is_ripe))
            .await
            .ok();
        let length = self
            .progress
            .borrow()
            .length
            .saturating_sub(offset)
            .min(MAX_LOG_CHUNK as u64);
        (length > 0)
            .then(|| read_at(&self.path, offset, length as usize).map(Bytes::from))
            .transpose()
    }
}

fn read_at(path: &Path, offset: u64, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; most];
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    match file.read(&mut bytes)? {
        0 => return Err(io::ErrorKind::UnexpectedEof.into()),
        length => bytes.truncate(length),
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn kept(cap: u64, secret: &str, writes: impl IntoIterator<Item = String>) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (mut log, mut reader) = Log::new(folder.path(), cap, &[secret.to_owned()]).unwrap();
        writes
            .into_iter()
            .for_each(|text| log.write(text.as_bytes()));
        drop(log);
        let mut all = Vec::new();
        while let Some(bytes) = reader.read(all.len() as u64).await.unwrap() {
            all.extend(bytes);
        }
        String::from_utf8(all).unwrap()
    }

    #[tokio::test]
    async fn a_long_log_keeps_its_start_and_its_end_and_counts_the_rest() {
        let log = kept(
            MARK_ROOM + 20,
            "",
            (0..1000).map(|number| format!("{number:04}\n")),
        )
        .await;
        assert_eq!(
            log,
            "0000\n0001\n\n[weft: this log is too long; 4980 bytes are left out here]\n0998\n0999\n"
        );
    }

    #[tokio::test]
    async fn a_log_that_just_fits_is_whole() {
        assert_eq!(
            kept(MARK_ROOM + 20, "", ["x".repeat(20)]).await,
            "x".repeat(20)
        );
        assert_eq!(kept(1000, "", []).await, "");
    }

    #[tokio::test]
    async fn the_cut_cannot_split_a_secret_into_view() {
        let log = kept(
            MARK_ROOM + 20,
            "correct-horse",
            ["12345correct-horse".to_owned(), "-".repeat(100)],
        )
        .await;
        assert!(log.starts_with("12345***--\n[weft"), "{log}");
    }
}
