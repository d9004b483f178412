//! A fingerprint for each kernel of a linked code object, which stays the same when other code comes and goes.
//!
//! Code reaches functions and variables by their distance from it. Each distance is blanked, and what lies there is
//! hashed instead.

use weft_model::kernels::GpuImage;

use crate::containers::elf::{self, SectionHeader};
use crate::device::{DeviceFile, FUNCTION, Relocation, Symbol, VARIABLE, within};
use crate::fingerprint::{Graph, Hasher, Node, budget_for};
use crate::limits::Budget;
use crate::names::stable;
use crate::span::{number, slice};

const DESCRIPTOR_SIZE: u64 = 64;
/// Where a descriptor has the distance to its kernel's code.
const DISTANCE_TO_CODE: usize = 16;

/// How many words after `s_getpc_b64` its additions are looked for.
const REACH: usize = 12;
/// `s_add_u32` and `s_addc_u32` of a literal, without their registers.
const ADD_LOW: u32 = 0x8000_ff00;
const ADD_HIGH: u32 = 0x8200_ff00;

/// The starts of variables that hold nothing: one names the source file, and the others stand for the likes of
/// `threadIdx.x`.
const NOT_DATA: [&[u8]; 2] = [b"__hip_cuid_", b"_ZN17__HIP_Coordinates"];

/// A function, a variable, or unnamed data such as a string.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Part<'a> {
    address: u64,
    size: u64,
    name: &'a [u8],
}

/// Gives the image its hash of data, and its kernels their fingerprints. `descriptors` has, for each kernel, the address
/// of its descriptor and the hash of its metadata.
pub(super) fn fill(
    file: &DeviceFile,
    symbols: &[Symbol],
    descriptors: &[Option<(u64, u64)>],
    image: &mut GpuImage,
) {
    let budget = budget_for(file.bytes);
    let Some(parts) = Parts::new(file, symbols, &image.arch, &budget) else {
        return;
    };
    let mut graph = Graph::new(&budget, |part| parts.describe(part));
    let mut fingerprint = |(address, metadata): (u64, u64)| {
        let mut descriptor = parts.read(address, DESCRIPTOR_SIZE)?;
        let distance = number(&descriptor, DISTANCE_TO_CODE, 8);
        descriptor.get_mut(DISTANCE_TO_CODE..)?[..8].fill(0);
        let (code, _) = parts.locate(address.wrapping_add(distance))?;
        let mut hasher = graph.reach(code)?;
        Some(hasher.bytes(&descriptor).number(metadata).text())
    };
    for (kernel, descriptor) in image.kernels.iter_mut().zip(descriptors) {
        kernel.fingerprint = descriptor.and_then(&mut fingerprint);
    }
    let variables = parts.symbols.iter().filter(|symbol| {
        symbol.kind == VARIABLE
            && !symbol.name.ends_with(b".kd")
            && !NOT_DATA.iter().any(|start| symbol.name.starts_with(start))
    });
    image.data = graph.reach_all(variables.map(|symbol| Part::of(symbol)));
}

impl<'a> Part<'a> {
    fn of(symbol: &Symbol<'a>) -> Self {
        Self {
            address: symbol.value,
            size: symbol.size,
            name: symbol.name,
        }
    }
}

struct Parts<'a> {
    file: &'a DeviceFile<'a>,
    budget: &'a Budget,
    /// The loaded sections, the functions and variables, and the relocations, each in order of address.
    sections: Vec<&'a SectionHeader>,
    symbols: Vec<&'a Symbol<'a>>,
    relocations: Vec<Relocation>,
    /// The symbols that relocations name.
    dynamic: Vec<Symbol<'a>>,
    /// `s_getpc_b64` without its register.
    get_pc: u32,
}

impl<'a> Parts<'a> {
    fn new(
        file: &'a DeviceFile<'a>,
        symbols: &'a [Symbol<'a>],
        arch: &str,
        budget: &'a Budget,
    ) -> Option<Self> {
        let loaded = file.elf.sections.iter().filter(|each| each.is_loaded());
        let mut sections: Vec<_> = loaded.filter(|each| each.size > 0).collect();
        sections.sort_by_key(|section| section.address);
        let defined = symbols.iter().filter(|symbol| {
            matches!(symbol.kind, VARIABLE | FUNCTION)
                && symbol.size > 0
                && symbol.section.is_some()
        });
        let mut symbols: Vec<_> = defined.collect();
        symbols.sort_by_key(|symbol| (symbol.value, symbol.name));
        let opcode = match arch.as_bytes() {
            [b'g', b'f', b'x', b'8' | b'9', ..] => 0x1c,
            [b'g', b'f', b'x', b'6' | b'7', ..] | [b'g', b'f', b'x', b'1', b'0', ..] => 0x1f,
            _ => 0x47,
        };
        Some(Self {
            file,
            budget,
            sections,
            symbols,
            // Those for the loader apply to no one section.
            relocations: file.relocations(budget)?.remove(&0).unwrap_or_default(),
            dynamic: file.symbols(elf::DYNAMIC_SYMBOLS).ok()?,
            get_pc: 0xbe80_0000 | opcode << 8,
        })
    }

    fn section(&self, address: u64) -> Option<&'a SectionHeader> {
        let after = self.sections.partition_point(|s| s.address <= address);
        let section = self.sections[..after].last()?;
        (address - section.address < section.size).then_some(section)
    }

    /// A copy of the bytes there, or none for a variable that starts as zeros.
    fn read(&self, address: u64, size: u64) -> Option<Vec<u8>> {
        let section = self.section(address)?;
        if !section.is_stored() {
            return Some(Vec::new());
        }
        let bytes = slice(self.file.stored(section)?, address - section.address, size)?;
        self.budget.spend(bytes.len()).ok()?;
        Some(bytes.to_vec())
    }

    /// The part at that address, and how far into it that is. Unnamed data is taken to reach the next symbol.
    fn locate(&self, address: u64) -> Option<(Part<'a>, u64)> {
        let after = self.symbols.partition_point(|each| each.value <= address);
        let before = self.symbols[..after].last();
        if let Some(symbol) = before.filter(|symbol| address - symbol.value < symbol.size) {
            return Some((Part::of(symbol), address - symbol.value));
        }
        let section = self.section(address)?;
        let to_end = section.size - (address - section.address);
        let to_next = match self.symbols.get(after) {
            _ if self.file.elf.name(section) == b".got" => 8,
            Some(next) => next.value - address,
            None => to_end,
        };
        let part = Part {
            address,
            size: to_next.min(to_end),
            name: b"",
        };
        Some((part, 0))
    }

    fn describe(&self, part: Part<'a>) -> Option<Node<Part<'a>>> {
        let mut hasher = Hasher::default();
        let mut edges = Vec::new();
        let mut bytes = self.read(part.address, part.size)?;
        if self.section(part.address)?.is_code() {
            self.follow_code(part, bytes.as_chunks_mut().0, &mut hasher, &mut edges);
        }
        let relocations = within(&self.relocations, part.address, part.size);
        self.budget.spend(size_of_val(relocations)).ok()?;
        for relocation in relocations {
            let offset = relocation.offset - part.address;
            let pointer = bytes.iter_mut().skip(offset as usize).take(8);
            pointer.for_each(|byte| *byte = 0);
            hasher.number(offset).number(relocation.kind);
            let symbol = self.dynamic.get(relocation.symbol)?;
            let is_here = relocation.symbol == 0 || symbol.section.is_some();
            let address = symbol.value.wrapping_add(relocation.addend);
            if let Some((target, inside)) = self.locate(address).filter(|_| is_here) {
                hasher.number(inside);
                edges.push(target);
            } else {
                self.budget.spend(symbol.name.len()).ok()?;
                hasher.bytes(symbol.name).number(relocation.addend);
            }
        }
        hasher.bytes(stable(&String::from_utf8_lossy(part.name)).as_bytes());
        Some(Node {
            hash: hasher.number(part.size).bytes(&bytes).finish(),
            edges,
        })
    }

    /// Follows each `s_getpc_b64` whose result has a literal added to it.
    fn follow_code(
        &self,
        part: Part<'a>,
        words: &mut [[u8; 4]],
        hasher: &mut Hasher,
        edges: &mut Vec<Part<'a>>,
    ) {
        for position in 0..words.len() {
            let word = u32::from_le_bytes(words[position]);
            if word & !0x7f_0000 != self.get_pc {
                continue;
            }
            let register = word >> 16 & 0x7f;
            let end = (position + REACH).min(words.len());
            let near = &mut words[position..end];
            let Some(low) = literal_added(near, ADD_LOW, register) else {
                continue;
            };
            let next = part.address.wrapping_add(4 * (position as u64 + 1));
            let address = next.wrapping_add_signed(i32::from_le_bytes(near[low]).into());
            // A long jump within the function does not move.
            let Some((target, inside)) = self.locate(address).filter(|(to, _)| *to != part) else {
                continue;
            };
            near[low] = [0; 4];
            if let Some(high) = literal_added(&near[low..], ADD_HIGH, register + 1) {
                near[low + high] = [0; 4];
            }
            hasher.number(position as u64).number(inside);
            edges.push(target);
        }
    }
}

/// The position of the literal that the first such instruction adds to that register.
fn literal_added(words: &[[u8; 4]], add: u32, register: u32) -> Option<usize> {
    let instruction = (add | register << 16 | register).to_le_bytes();
    let position = words.iter().position(|word| *word == instruction)?;
    Some(position + 1).filter(|&literal| literal < words.len())
}
