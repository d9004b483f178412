//! The members of a wheel or another zip file.

use std::io::{self, Read, Seek, SeekFrom};

use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use crate::error::{Problem, Result};
use crate::limits::Limit;
use crate::span::{Span, number};
use crate::unpack::{Codec, Unpacked};

pub(crate) const LOCAL_HEADER: u64 = 30;
pub(crate) const END_MAGIC: &[u8] = b"PK\x05\x06";

/// The last record, with the longest comment that it can have.
const LONGEST_END: u64 = 22 + u16::MAX as u64;

/// Whether these first bytes are a member's header, with a version and a method that could be real.
pub(crate) fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04")
        && (10..100).contains(&number(head, 4, 1))
        && number(head, 8, 2) < 100
}

pub(crate) struct Entry {
    pub(crate) name: Vec<u8>,
    pub(crate) local_header: u64,
    pub(crate) central_header: u64,
    pub(crate) packed_size: u64,
    pub(crate) size: u64,
    pub(crate) crc: u32,
    /// `None` if it is encrypted, or packed in a way that wheels are not.
    pub(crate) packing: Option<Packing>,
}

#[derive(Clone, Copy)]
pub(crate) enum Packing {
    Stored,
    Deflated,
}

impl Entry {
    pub(crate) fn packed<'a>(&self, file: Span<'a>) -> Result<Span<'a>> {
        let rest = file.after(self.local_header);
        let header: [u8; LOCAL_HEADER as usize] = rest.array(0, "a member's header")?;
        let start = LOCAL_HEADER + number(&header, 26, 2) + number(&header, 28, 2);
        rest.part(start, self.packed_size, "a member")
    }

    pub(crate) fn inflate<'a>(&self, packed: Span<'a>) -> Result<Unpacked<'a>> {
        Unpacked::new(packed, Codec::Deflate { crc: self.crc }, self.size)
    }
}

/// The members, in the order of the directory. A bomb is refused by the sizes that they state.
pub(crate) fn entries(file: Span) -> Result<Vec<Entry>> {
    let tail = file.after(file.len.saturating_sub(LONGEST_END));
    if memchr::memmem::rfind(&tail.load(Limit::Table)?, END_MAGIC).is_none() {
        return Err(Problem::Truncated("its zip directory"));
    }
    let reader = DirectoryReader {
        file,
        position: 0,
        read: 0,
    };
    let archive = ZipArchive::new(reader).map_err(problem)?;
    let entry = |index| {
        let entry = archive.by_index_data(index).map_err(problem)?;
        let packing = match entry.compression() {
            _ if entry.encrypted() => None,
            CompressionMethod::STORE => Some(Packing::Stored),
            CompressionMethod::DEFLATE => Some(Packing::Deflated),
            _ => None,
        };
        Ok(Entry {
            name: entry.name_raw().to_vec(),
            local_header: entry.header_start(),
            central_header: entry.central_header_start(),
            packed_size: entry.compressed_size(),
            size: entry.size(),
            crc: entry.crc32(),
            packing,
        })
    };
    let entries: Vec<_> = (0..archive.len()).map(entry).collect::<Result<_>>()?;
    let sizes = entries.iter().map(|entry| entry.size);
    file.budget.afford(sizes.fold(0, u64::saturating_add))?;
    Ok(entries)
}

/// Visits the name and plain content of each member that can be unpacked.
pub(crate) fn for_each_member(
    file: Span,
    mut visit: impl FnMut(&[u8], Span) -> Result<()>,
) -> Result<()> {
    for entry in entries(file)?.iter().filter(|entry| entry.size > 0) {
        match entry.packing {
            Some(Packing::Stored) => visit(&entry.name, entry.packed(file)?)?,
            Some(Packing::Deflated) => {
                visit(&entry.name, entry.inflate(entry.packed(file)?)?.span())?;
            }
            None => {}
        }
    }
    Ok(())
}

fn problem(error: ZipError) -> Problem {
    let ours = match error {
        ZipError::Io(error) => error.downcast().ok(),
        _ => None,
    };
    ours.unwrap_or(Problem::Damaged("its zip directory is not valid"))
}

/// Lets `zip` read a directory, which it keeps in memory, up to the limit on tables.
struct DirectoryReader<'a> {
    file: Span<'a>,
    position: u64,
    read: u64,
}

impl Read for DirectoryReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Limit::Table.check(self.read).map_err(io::Error::other)?;
        let bytes = self.file.after(self.position).head(buffer.len());
        let bytes = bytes.map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        self.read += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Seek for DirectoryReader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.file.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
