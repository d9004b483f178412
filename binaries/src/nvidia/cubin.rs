//! A cubin is NVIDIA's machine code for one architecture, in an ELF file.

use std::collections::{HashMap, HashSet};

use weft_model::kernels::{Figures, GpuImage, ImageKind};
use weft_pipelines::Vendor;

use super::fingerprint;
use crate::Detail;
use crate::containers::elf::{self, SectionHeader};
use crate::device::{DeviceFile, FUNCTION, Symbol};
use crate::error::{Problem, Result};
use crate::limits::Budget;
use crate::scan::{Scan, image};
use crate::span::number;

/// The bit of a symbol that marks a kernel, as opposed to a function that kernels call.
const IS_KERNEL: u8 = 0x10;

/// From this ABI on, the header's flags are laid out differently.
const NEW_ABI: u8 = 8;

const FRAME: u8 = 0x11;
const STACK: u8 = 0x12;
const REGISTERS: u8 = 0x2f;
/// Pairs of a kind and an instruction's offset. Kind 1 is a spill or a refill.
const MARKS: u8 = 0x55;
/// In `.nv.compat`: whether the code uses what only this very chip has.
const IS_SPECIFIC: u8 = 9;

/// The stack of a kernel that has no bound on it.
const UNBOUNDED: u32 = u32::MAX;

/// Linked code for sm_90 and later counts this much shared memory that is the GPU's own.
const RESERVED_SHARED: u64 = 1024;

pub(super) struct Cubin<'a> {
    pub(super) file: &'a DeviceFile<'a>,
    /// The architecture, such as 90.
    pub(super) sm: u32,
    pub(super) symbols: Vec<Symbol<'a>>,
    pub(super) section_names: Vec<&'a [u8]>,
    pub(super) by_name: HashMap<&'a [u8], usize>,
}

/// Reads a cubin. A fatbin's entry knows the architecture better, since only it has the suffix `f`.
pub(crate) fn cubin(
    scan: &mut Scan,
    arch: Option<&str>,
    bytes: &[u8],
    budget: &Budget,
) -> Result<GpuImage> {
    if !elf::is_elf(bytes) {
        return Err(Problem::Damaged("a cubin is not an ELF file"));
    }
    let file = DeviceFile::parse(bytes, budget)?;
    let cubin = Cubin::new(&file)?;
    let arch = arch.map_or_else(|| cubin.arch(), |arch| Ok(arch.to_owned()))?;
    let mut image = image(
        Vendor::Nvidia,
        &arch,
        ImageKind::Machine,
        bytes.len() as u64,
    );
    let source = cubin.source_sm()?.filter(|&sm| sm != 0 && sm != cubin.sm);
    image.source_arch = source.map(|sm| format!("sm_{sm}"));

    let module = Module::new(&cubin)?;
    let mut code_sections = Vec::new();
    for (index, symbol) in cubin.symbols.iter().enumerate() {
        let is_kernel = symbol.kind == FUNCTION && symbol.other & IS_KERNEL != 0;
        if let Some(code) = symbol.section.filter(|_| is_kernel) {
            let figures = cubin.figures(&module, index, code)?;
            image.kernels.push(scan.names.kernel(symbol.name, figures)?);
            code_sections.push(code);
        }
    }
    if scan.detail == Detail::Fingerprints {
        fingerprint::fill(&cubin, &code_sections, &mut image);
    }
    Ok(image)
}

/// What `.nv.info` says of each function.
struct Module {
    /// By the attribute and the index of the function's symbol.
    values: HashMap<(u8, usize), u32>,
    /// The sections of code in which some function has a stack frame.
    framed: HashSet<usize>,
}

impl Module {
    fn new(cubin: &Cubin) -> Result<Self> {
        let mut values = HashMap::new();
        let mut framed = HashSet::new();
        for (attribute, value) in attributes(cubin.content(b".nv.info")?) {
            let symbol = number(value, 0, 4) as usize;
            let amount = number(value, 4, 4) as u32;
            match (attribute, cubin.symbols.get(symbol)) {
                (FRAME, Some(function)) if amount > 0 => framed.extend(function.section),
                (STACK | REGISTERS, Some(_)) => drop(values.insert((attribute, symbol), amount)),
                _ => {}
            }
        }
        Ok(Self { values, framed })
    }
}

impl<'a> Cubin<'a> {
    fn new(file: &'a DeviceFile<'a>) -> Result<Self> {
        let section_names = file.section_names()?;
        let shift = if file.elf.abi_version < NEW_ABI { 0 } else { 8 };
        let symbols = if file.elf.is_usual {
            file.symbols(elf::SYMBOLS)?
        } else {
            Vec::new()
        };
        Ok(Self {
            file,
            sm: file.elf.flags >> shift & 0xff,
            symbols,
            by_name: section_names.iter().copied().zip(0..).collect(),
            section_names,
        })
    }

    fn section(&self, name: &[u8]) -> Option<&'a SectionHeader> {
        self.file.elf.sections.get(*self.by_name.get(name)?)
    }

    /// What the section of that name stores, which is nothing if there is none.
    fn content(&self, name: &[u8]) -> Result<&'a [u8]> {
        let section = self.section(name);
        section.map_or(Ok(&[]), |section| self.file.content(section))
    }

    /// The section that goes with `.text.NAME` and is called `PREFIX` and then `NAME`.
    pub(super) fn companion(&self, code: usize, prefix: &[u8]) -> Option<&'a SectionHeader> {
        let function = self.section_names.get(code)?.strip_prefix(b".text.")?;
        self.section(&[prefix, function].concat())
    }

    fn arch(&self) -> Result<String> {
        let elf = &self.file.elf;
        let flag = if elf.abi_version < NEW_ABI { 0x800 } else { 8 };
        let is_specific = elf.flags & flag != 0
            || attributes(self.content(b".nv.compat")?)
                .any(|(attribute, value)| attribute == IS_SPECIFIC && number(value, 0, 1) != 0);
        let suffix = if is_specific { "a" } else { "" };
        Ok(format!("sm_{}{suffix}", self.sm))
    }

    /// The architecture whose `__CUDA_ARCH__` the source was compiled with.
    fn source_sm(&self) -> Result<Option<u32>> {
        if self.file.elf.abi_version < NEW_ABI {
            return Ok(Some(self.file.elf.flags >> 16 & 0xff));
        }
        let note = elf::notes(self.content(b".note.nv.cuinfo")?).next();
        Ok(note.map(|note| number(note.content, 2, 2) as u32))
    }

    fn figures(&self, module: &Module, symbol: usize, code: usize) -> Result<Figures> {
        let text = &self.file.elf.sections[code];
        if self.file.stored(text).is_none() {
            return Err(Problem::Truncated("a kernel's code"));
        }
        self.file.budget.spend(self.section_names[code].len())?;
        let value = |attribute| module.values.get(&(attribute, symbol)).copied();
        // Only the link step adds up the frames of what a kernel calls.
        let is_linked = !self.file.elf.is_relocatable();
        let stack = value(STACK).or(is_linked.then_some(0));

        let shared = self.companion(code, b".nv.shared.");
        let mut shared = shared.map_or(0, |section| section.size);
        if self.sm >= 90 && is_linked {
            shared = shared.checked_sub(RESERVED_SHARED).unwrap_or(shared);
        }

        let info = self.companion(code, b".nv.info.");
        let info = info.map_or(Ok(&[][..]), |section| self.file.content(section))?;
        let marks = attributes(info).filter(|&(attribute, _)| attribute == MARKS);
        let marks = marks.flat_map(|(_, pairs)| pairs.chunks_exact(8));
        let spills = marks.filter(|pair| number(pair, 0, 4) == 1).count();
        // Older compilers leave no marks, and a frame may be a local array, so only its absence proves anything.
        let is_frameless = stack.unwrap_or(0) == 0 && !module.framed.contains(&code);

        Ok(Figures {
            registers: Some(value(REGISTERS).unwrap_or(text.info >> 24)),
            stack: stack.filter(|&stack| stack != UNBOUNDED),
            shared: shared.try_into().ok(),
            spills: (spills > 0 || is_frameless).then_some(spills as u32),
            code_bytes: text.size.try_into().ok(),
        })
    }
}

/// The attributes in a section such as `.nv.info`, with their values.
pub(super) fn attributes(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    const HAS_LENGTH: u8 = 4;
    std::iter::from_fn(move || {
        let (header, rest) = bytes.split_first_chunk::<4>()?;
        let (value, rest) = match header[0] {
            HAS_LENGTH => rest.split_at_checked(number(header, 2, 2) as usize)?,
            _ => (&header[2..], rest),
        };
        bytes = rest;
        Some((header[1], value))
    })
}
