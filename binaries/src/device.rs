//! One ELF file of GPU code, held in memory: its sections, symbols and relocations.

use std::collections::HashMap;

use object::elf::{self, Sym64};
use object::{LittleEndian, pod};

use crate::containers::elf::{Elf, NVIDIA, SectionHeader};
use crate::error::{Problem, Result};
use crate::limits::Budget;
use crate::span::{Span, number, slice, string};

pub(crate) const VARIABLE: u8 = elf::STT_OBJECT.0;
pub(crate) const FUNCTION: u8 = elf::STT_FUNC.0;
pub(crate) const SECTION: u8 = elf::STT_SECTION.0;

/// Kinds of section with which a relocatable cubin reserves global, local and shared memory. They store nothing.
const CUDA_RESERVATIONS: [u32; 3] = [0x7000_0007, 0x7000_0009, 0x7000_000a];

pub(crate) struct DeviceFile<'a> {
    pub(crate) elf: Elf,
    pub(crate) bytes: &'a [u8],
    pub(crate) budget: &'a Budget,
}

pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) kind: u8,
    pub(crate) other: u8,
    /// The index of the section that defines it.
    pub(crate) section: Option<usize>,
    pub(crate) value: u64,
    pub(crate) size: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Relocation {
    pub(crate) offset: u64,
    pub(crate) kind: u64,
    pub(crate) addend: u64,
    pub(crate) symbol: usize,
}

impl<'a> DeviceFile<'a> {
    pub(crate) fn parse(bytes: &'a [u8], budget: &'a Budget) -> Result<Self> {
        let elf = Elf::parse(Span::new(&bytes, bytes.len() as u64, budget))?;
        Ok(Self { elf, bytes, budget })
    }

    /// Each section's whole name. A kernel's sections are named after it, so they can be long.
    pub(crate) fn section_names(&self) -> Result<Vec<&[u8]>> {
        let name = |section: &SectionHeader| {
            let name = string(&self.elf.names, section.name_offset as usize);
            self.budget.spend(name.len())?;
            Ok(name)
        };
        self.elf.sections.iter().map(name).collect()
    }

    /// What a section stores, at no cost to the budget.
    pub(crate) fn stored(&self, section: &SectionHeader) -> Option<&'a [u8]> {
        let is_reserved = self.elf.machine == NVIDIA && CUDA_RESERVATIONS.contains(&section.kind);
        if is_reserved || !section.is_stored() {
            return Some(&[]);
        }
        slice(self.bytes, section.offset, section.size)
    }

    pub(crate) fn content(&self, section: &SectionHeader) -> Result<&'a [u8]> {
        let bytes = self.stored(section);
        let bytes = bytes.ok_or(Problem::Truncated("a section of GPU code"))?;
        self.budget.spend(bytes.len())?;
        Ok(bytes)
    }

    pub(crate) fn sections_of_kind(&self, kind: u32) -> impl Iterator<Item = &SectionHeader> {
        let sections = self.elf.sections.iter();
        sections.filter(move |section| section.kind == kind)
    }

    /// The symbols in the first table of that kind.
    pub(crate) fn symbols(&self, kind: u32) -> Result<Vec<Symbol<'a>>> {
        const BAD: Problem = Problem::Damaged("the symbol table of its GPU code is not valid");
        let Some(table) = self.sections_of_kind(kind).next() else {
            return Ok(Vec::new());
        };
        let names = self.content(self.elf.sections.get(table.link).ok_or(BAD)?)?;
        let wide_indices = self.sections_of_kind(elf::SHT_SYMTAB_SHNDX.0).next();
        let wide_indices = wide_indices.map_or(Ok(&[][..]), |section| self.content(section))?;
        let symbol = |(index, raw): (usize, &Sym64<LittleEndian>)| {
            let name = string(names, raw.st_name.get(LittleEndian) as usize);
            self.budget.spend(name.len())?;
            let section = match raw.st_shndx.get(LittleEndian).0 {
                u16::MAX => number(wide_indices, 4 * index, 4) as usize,
                narrow => usize::from(narrow),
            };
            Ok(Symbol {
                name,
                kind: raw.st_type().0,
                other: raw.st_other.0,
                section: Some(section).filter(|index| (1..self.elf.sections.len()).contains(index)),
                value: raw.st_value.get(LittleEndian),
                size: raw.st_size.get(LittleEndian),
            })
        };
        let raw = pod::slice_from_all_bytes(self.content(table)?).map_err(|()| BAD)?;
        raw.iter().enumerate().map(symbol).collect()
    }

    /// The relocations in order of offset, by the index of the section that they apply to.
    pub(crate) fn relocations(&self, budget: &Budget) -> Option<HashMap<usize, Vec<Relocation>>> {
        let mut by_section: HashMap<usize, Vec<Relocation>> = HashMap::new();
        for (kind, width) in [(elf::SHT_RELA.0, 24), (elf::SHT_REL.0, 16)] {
            for section in self.sections_of_kind(kind) {
                let bytes = self.stored(section)?;
                budget.spend(bytes.len() * 16).ok()?;
                let relocations = bytes.chunks_exact(width).map(|raw| Relocation {
                    offset: number(raw, 0, 8),
                    kind: number(raw, 8, 4),
                    symbol: number(raw, 12, 4) as usize,
                    addend: number(raw, 16, 8),
                });
                let list = by_section.entry(section.info as usize).or_default();
                list.extend(relocations);
            }
        }
        by_section.values_mut().for_each(|list| list.sort());
        Some(by_section)
    }
}

/// Those of some sorted relocations that lie in `size` bytes from `start`.
pub(crate) fn within(relocations: &[Relocation], start: u64, size: u64) -> &[Relocation] {
    let rest = &relocations[relocations.partition_point(|each| each.offset < start)..];
    &rest[..rest.partition_point(|each| each.offset - start < size)]
}
