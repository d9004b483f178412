//! Ranges of a file that are read on demand, so that a large one is never in memory whole.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom};

use crate::error::{Problem, Result};
use crate::limits::{Budget, Limit};

/// How much is read at once when a range is streamed.
pub(crate) const CHUNK: usize = 64 << 10;

pub(crate) trait Source {
    /// Fills the buffer from that offset. A [`Span`] has checked that the bytes exist.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;
}

impl Source for &[u8] {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let bytes = slice(self, offset, buffer.len() as u64);
        buffer.copy_from_slice(bytes.ok_or(Problem::Truncated("an image"))?);
        Ok(())
    }
}

/// The caller's reader. It keeps its first failure, which a parser in between might take for bad content.
pub(crate) struct Input<R> {
    reader: RefCell<R>,
    len: u64,
    failure: RefCell<Option<io::Error>>,
}

impl<R: Read + Seek> Input<R> {
    pub(crate) fn new(mut reader: R) -> io::Result<Self> {
        Ok(Self {
            len: reader.seek(SeekFrom::End(0))?,
            reader: RefCell::new(reader),
            failure: RefCell::default(),
        })
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    pub(crate) fn span<'a>(&'a self, budget: &'a Budget) -> Span<'a> {
        Span::new(self, self.len, budget)
    }

    pub(crate) fn into_failure(self) -> Option<io::Error> {
        self.failure.into_inner()
    }
}

impl<R: Read + Seek> Source for Input<R> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let mut reader = self.reader.borrow_mut();
        let sought = reader.seek(SeekFrom::Start(offset));
        let outcome = sought.and_then(|_| reader.read_exact(buffer));
        outcome.map_err(|error| {
            let problem = Problem::Io(error.to_string());
            self.failure.borrow_mut().get_or_insert(error);
            problem
        })
    }
}

/// A range of a source. Methods that take `what` name it when the range that they want is not all there.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    source: &'a dyn Source,
    start: u64,
    pub(crate) len: u64,
    pub(crate) budget: &'a Budget,
}

impl<'a> Span<'a> {
    pub(crate) fn new(source: &'a dyn Source, len: u64, budget: &'a Budget) -> Self {
        Self {
            source,
            start: 0,
            len,
            budget,
        }
    }

    pub(crate) fn part(self, offset: u64, len: u64, what: &'static str) -> Result<Self> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            return Err(Problem::Truncated(what));
        }
        Ok(Self {
            start: self.start + offset,
            len,
            ..self
        })
    }

    /// What follows the offset, which is nothing if that is past the end.
    pub(crate) fn after(self, offset: u64) -> Self {
        let offset = offset.min(self.len);
        Self {
            start: self.start + offset,
            len: self.len - offset,
            ..self
        }
    }

    /// Where it starts in a span that it is part of.
    pub(crate) fn offset_in(self, whole: Self) -> u64 {
        self.start - whole.start
    }

    fn fill(self, buffer: &mut [u8]) -> Result<()> {
        self.budget.spend(buffer.len())?;
        self.source.read_at(self.start, buffer)
    }

    /// Its first bytes: `most` of them, or all that it has.
    pub(crate) fn head(self, most: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.min(most as u64) as usize];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn array<const N: usize>(self, offset: u64, what: &'static str) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.part(offset, N as u64, what)?.fill(&mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn load(self, limit: Limit) -> Result<Vec<u8>> {
        self.head(limit.check(self.len)?)
    }

    /// Like [`Self::load`], into memory that is used again. Fresh pages take longer to get than to fill.
    pub(crate) fn load_into(self, buffer: &mut Vec<u8>, limit: Limit) -> Result<&[u8]> {
        let len = limit.check(self.len)?;
        buffer.resize(len.max(buffer.len()), 0);
        self.fill(&mut buffer[..len])?;
        Ok(&buffer[..len])
    }

    /// All its bytes, in pieces of that size.
    pub(crate) fn chunks(self, size: usize) -> impl Iterator<Item = Result<Vec<u8>>> {
        let offsets = (0..self.len).step_by(size);
        offsets.map(move |offset| self.after(offset).head(size))
    }

    /// What is left without the zeros that pad its start.
    pub(crate) fn skip_zeros(mut self) -> Result<Self> {
        // Padding is nearly always short.
        let mut step = 64;
        while self.len > 0 {
            let bytes = self.head(step)?;
            if let Some(offset) = bytes.iter().position(|&byte| byte != 0) {
                return Ok(self.after(offset as u64));
            }
            self = self.after(bytes.len() as u64);
            step = (step * 4).min(CHUNK);
        }
        Ok(self)
    }

    /// Reads records that lie one after another, each starting with one of `magics`. `read` gives a record's length.
    ///
    /// Linkers pad between them, so other bytes are passed over, unless there is nothing else.
    pub(crate) fn records(
        self,
        magics: &[&[u8]],
        otherwise: &'static str,
        mut read: impl FnMut(Self) -> Result<u64>,
    ) -> Result<()> {
        let mut rest = self.skip_zeros()?;
        let mut is_understood = rest.len == 0;
        while let Some(record) = rest.find(magics)? {
            rest = record.after(read(record)?.max(1));
            is_understood = true;
        }
        if is_understood {
            Ok(())
        } else {
            Err(Problem::Damaged(otherwise))
        }
    }

    /// What is left from the first of these magic numbers on.
    fn find(mut self, magics: &[&[u8]]) -> Result<Option<Self>> {
        let overlap = magics.iter().map(|magic| magic.len()).max().unwrap_or(0);
        let mut step = 64;
        while self.len > 0 {
            let bytes = self.head(step + overlap)?;
            let found = magics
                .iter()
                .filter_map(|magic| memchr::memmem::find(&bytes, magic));
            if let Some(offset) = found.min() {
                return Ok(Some(self.after(offset as u64)));
            }
            self = self.after(step as u64);
            step = (step * 4).min(CHUNK);
        }
        Ok(None)
    }
}

pub(crate) fn slice(bytes: &[u8], offset: u64, len: u64) -> Option<&[u8]> {
    let rest = bytes.get(usize::try_from(offset).ok()?..)?;
    rest.get(..usize::try_from(len).ok()?)
}

/// The little-endian number of `width` bytes at that offset. Bytes past the end count as zeros.
pub(crate) fn number(bytes: &[u8], offset: usize, width: usize) -> u64 {
    let field = bytes.iter().skip(offset).take(width);
    field.rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The bytes from that offset up to a NUL, or to the end.
pub(crate) fn string(bytes: &[u8], offset: usize) -> &[u8] {
    let rest = bytes.get(offset..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
}
