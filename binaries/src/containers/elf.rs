//! The header and sections of an ELF file, for the host or for a GPU.

use std::ops::Range;

use object::elf::{FileHeader32, FileHeader64, PT_LOAD, SHF_ALLOC, SHF_EXECINSTR};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader as _};
use object::{Endianness, Pod, pod};

use super::{Section, name_at};
use crate::error::{Problem, Result};
use crate::limits::Limit;
use crate::span::{Span, number, slice};

pub(crate) const NVIDIA: u16 = 190;
pub(crate) const INTEL: u16 = 205;
pub(crate) const AMD: u16 = 224;

pub(crate) const SYMBOLS: u32 = object::elf::SHT_SYMTAB.0;
pub(crate) const STRINGS: u32 = object::elf::SHT_STRTAB.0;
pub(crate) const NOTES: u32 = object::elf::SHT_NOTE.0;
pub(crate) const DYNAMIC_SYMBOLS: u32 = object::elf::SHT_DYNSYM.0;

const BAD_HEADER: Problem = Problem::Damaged("its ELF header is not valid");

/// Whether these first bytes have ELF's magic number, and a width, byte order and version that exist.
pub(crate) fn is_elf(head: &[u8]) -> bool {
    matches!(head, [0x7f, b'E', b'L', b'F', 1 | 2, 1 | 2, 1, ..])
}

pub(crate) struct Elf {
    pub(crate) machine: u16,
    pub(crate) flags: u32,
    pub(crate) abi_version: u8,
    /// Whether it is 64-bit and little-endian, as all GPU code of the last decade is.
    pub(crate) is_usual: bool,
    pub(crate) sections: Vec<SectionHeader>,
    /// Where the file's header, its table of segments and its table of sections lie.
    pub(crate) tables: [Range<u64>; 3],
    /// The index of the section that holds the sections' names.
    pub(crate) names_section: usize,
    pub(crate) names: Vec<u8>,
    file_type: u16,
}

pub(crate) struct SectionHeader {
    pub(crate) name_offset: u32,
    pub(crate) kind: u32,
    pub(crate) address: u64,
    pub(crate) offset: u64,
    pub(crate) size: u64,
    pub(crate) link: usize,
    pub(crate) info: u32,
    flags: u64,
}

impl SectionHeader {
    pub(crate) fn is_loaded(&self) -> bool {
        self.flags & SHF_ALLOC.0 != 0
    }

    pub(crate) fn is_code(&self) -> bool {
        self.flags & SHF_EXECINSTR.0 != 0
    }

    /// Whether it takes room in the file. Zeroed variables do not, nor does the code in a file of debugging data.
    pub(crate) fn is_stored(&self) -> bool {
        ![object::elf::SHT_NULL.0, object::elf::SHT_NOBITS.0].contains(&self.kind)
    }

    pub(crate) fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.size)
    }

    pub(crate) fn content<'a>(&self, file: Span<'a>) -> Result<Span<'a>> {
        file.part(self.offset, self.size, "a section")
    }
}

impl Elf {
    pub(crate) fn parse(file: Span) -> Result<Self> {
        let head = file.head(size_of::<FileHeader64<Endianness>>())?;
        match head.get(4) {
            Some(1) => Self::parse_as::<FileHeader32<Endianness>>(file, &head),
            _ => Self::parse_as::<FileHeader64<Endianness>>(file, &head),
        }
    }

    fn parse_as<H: FileHeader<Endian = Endianness>>(file: Span, head: &[u8]) -> Result<Self> {
        if head.len() < size_of::<H>() {
            return Err(Problem::Truncated("its ELF header"));
        }
        let header = H::parse(head).map_err(|_| BAD_HEADER)?;
        let endian = header.endian().map_err(|_| BAD_HEADER)?;
        let offset: u64 = header.e_shoff(endian).into();
        let describe = |raw: &H::SectionHeader| SectionHeader {
            name_offset: raw.sh_name(endian),
            kind: raw.sh_type(endian).0,
            flags: raw.sh_flags(endian).0,
            address: raw.sh_addr(endian).into(),
            offset: raw.sh_offset(endian).into(),
            size: raw.sh_size(endian).into(),
            link: raw.sh_link(endian) as usize,
            info: raw.sh_info(endian),
        };
        let mut count = u64::from(header.e_shnum(endian));
        let mut names_section = usize::from(header.e_shstrndx(endian).0);
        let mut sections = Vec::new();
        if offset != 0 {
            if usize::from(header.e_shentsize(endian)) != size_of::<H::SectionHeader>() {
                return Err(BAD_HEADER);
            }
            // Numbers that are too large for the header are kept in the first section's.
            for first in table(file, offset, 1, describe)? {
                if count == 0 {
                    count = first.size;
                }
                if names_section == usize::from(u16::MAX) {
                    names_section = first.link;
                }
            }
            sections = table(file, offset, count, describe)?;
        }
        let names = match sections.get(names_section) {
            Some(section) if section.is_stored() => section.content(file)?.load(Limit::Table)?,
            None if !sections.is_empty() => return Err(BAD_HEADER),
            _ => Vec::new(),
        };
        let extent = |start: u64, count: usize, width: usize| {
            start..start.saturating_add((count * width) as u64)
        };
        let segments = usize::from(header.e_phnum(endian));
        let segments_offset = header.e_phoff(endian).into();
        let segments = extent(segments_offset, segments, size_of::<H::ProgramHeader>());
        // A cubin ends with this table.
        if !segments.is_empty() && segments.end > file.len {
            return Err(Problem::Truncated("its table of segments"));
        }
        Ok(Self {
            machine: header.e_machine(endian).0,
            flags: header.e_flags(endian).0,
            abi_version: header.e_ident().abi_version,
            is_usual: header.is_class_64() && header.is_little_endian(),
            file_type: header.e_type(endian).0,
            tables: [
                extent(0, 1, size_of::<H>()),
                segments,
                extent(offset, sections.len(), size_of::<H::SectionHeader>()),
            ],
            sections,
            names_section,
            names,
        })
    }

    pub(crate) fn is_relocatable(&self) -> bool {
        self.file_type == object::elf::ET_REL.0
    }

    /// The stored sections whose names are wanted.
    pub(crate) fn sections_named<'a>(
        &self,
        file: Span<'a>,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Vec<Section<'a>>> {
        let mut found = Vec::new();
        for section in self.sections.iter().filter(|section| section.is_stored()) {
            let name = self.name(section);
            if is_wanted(name) {
                found.push(Section {
                    name: name.to_vec(),
                    content: section.content(file)?,
                });
            }
        }
        Ok(found)
    }

    /// A section's name, cut if it is very long.
    pub(crate) fn name(&self, section: &SectionHeader) -> &[u8] {
        name_at(&self.names, section.name_offset.into(), b"\0")
    }

    /// The parts of a 64-bit little-endian file that are mapped when it runs.
    pub(crate) fn loaded_ranges(&self, file: Span) -> Result<Vec<Range<u64>>> {
        type Segment = object::elf::ProgramHeader64<Endianness>;
        let endian = Endianness::Little;
        let [_, segments, _] = &self.tables;
        let count = (segments.end - segments.start) / size_of::<Segment>() as u64;
        let ranges = table(file, segments.start, count, |segment: &Segment| {
            let (offset, size) = segment.file_range(endian);
            (segment.p_type(endian) == PT_LOAD).then(|| offset..offset.saturating_add(size))
        })?;
        Ok(ranges.into_iter().flatten().collect())
    }

    /// Where the last of its parts ends.
    pub(crate) fn end(&self) -> u64 {
        let stored = self.sections.iter().filter(|section| section.is_stored());
        let ends = stored.map(SectionHeader::range).chain(self.tables.clone());
        ends.map(|range| range.end).max().unwrap_or(0)
    }
}

fn table<Raw: Pod, T>(
    file: Span,
    offset: u64,
    count: u64,
    describe: impl Fn(&Raw) -> T,
) -> Result<Vec<T>> {
    let size = count.saturating_mul(size_of::<Raw>() as u64);
    let bytes = file.part(offset, size, "its table of sections")?;
    let bytes = bytes.load(Limit::Table)?;
    let entries = pod::slice_from_all_bytes(&bytes).map_err(|()| BAD_HEADER)?;
    Ok(entries.iter().map(describe).collect())
}

pub(crate) struct Note<'a> {
    pub(crate) owner: &'a [u8],
    pub(crate) kind: u64,
    pub(crate) content: &'a [u8],
}

/// The whole notes in a little-endian section of them.
pub(crate) fn notes(mut bytes: &[u8]) -> impl Iterator<Item = Note<'_>> {
    std::iter::from_fn(move || {
        let owner_size = number(bytes, 0, 4);
        let size = number(bytes, 4, 4);
        let start = 12 + owner_size.next_multiple_of(4);
        let note = Note {
            owner: name_at(slice(bytes, 12, owner_size)?, 0, b"\0"),
            kind: number(bytes, 8, 4),
            content: slice(bytes, start, size)?,
        };
        let end = start + size.next_multiple_of(4);
        bytes = bytes.get(end as usize..).unwrap_or_default();
        Some(note)
    })
}
