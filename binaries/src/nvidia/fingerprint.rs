//! A fingerprint for each kernel of a cubin, which stays the same when other kernels and variables come and go.
//!
//! So no index of a symbol or section is hashed, but always what it stands for.

use std::collections::HashMap;

use weft_model::kernels::GpuImage;

use super::cubin::{Cubin, attributes};
use crate::device::{FUNCTION, Relocation, SECTION, VARIABLE, within};
use crate::fingerprint::{Graph, Hasher, Node, budget_for};
use crate::limits::Budget;
use crate::names::stable;
use crate::span::{number, slice};

/// The bank of `__constant__` data.
const CONSTANTS: u64 = 3;
/// The bank with a slot for the address of each `__device__` variable.
const ADDRESSES: u64 = 4;

/// Its value starts with the index of a symbol.
const PARAMETER_BANK: u8 = 0x0a;
/// Its value is the indices of symbols.
const EXTERNALS: u8 = 0x0f;
const TOOLKIT_VERSION: u8 = 0x37;

/// The kind of symbol that a relocatable cubin gives a variable.
const CUDA_VARIABLE: u8 = 13;
const DATA_SECTIONS: [&[u8]; 3] = [b".nv.constant3", b".nv.global", b".nv.global.init"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    /// A function, by the index of its section.
    Code(usize),
    /// A whole section of constants.
    Bank(usize),
    /// A variable, or something that another module defines.
    Symbol(usize),
}

/// Gives the image its hash of data, and its kernels, whose code is in those sections, their fingerprints.
pub(super) fn fill(cubin: &Cubin, code_sections: &[usize], image: &mut GpuImage) {
    let budget = budget_for(cubin.file.bytes);
    let Some(parts) = Parts::new(cubin, &budget) else {
        return;
    };
    let mut graph = Graph::new(&budget, |part| parts.describe(part));
    for (kernel, &code) in image.kernels.iter_mut().zip(code_sections) {
        let figures = kernel.figures;
        kernel.fingerprint = graph.reach(Part::Code(code)).map(|mut hasher| {
            for figure in [figures.registers, figures.stack, figures.shared] {
                hasher.number(figure.map_or(u64::MAX, u64::from));
            }
            hasher.text()
        });
    }
    let variables = cubin.symbols.iter().enumerate().filter(|(_, symbol)| {
        let section = symbol.section.map(|index| cubin.section_names[index]);
        matches!(symbol.kind, VARIABLE | CUDA_VARIABLE)
            && symbol.size > 0
            && section.is_some_and(|name| DATA_SECTIONS.contains(&name))
    });
    image.data = graph.reach_all(variables.map(|(index, _)| Part::Symbol(index)));
}

struct Parts<'a> {
    cubin: &'a Cubin<'a>,
    budget: &'a Budget,
    relocations: HashMap<usize, Vec<Relocation>>,
    /// For each section of code, the banks that are its alone, in order of name.
    own_banks: HashMap<usize, Vec<usize>>,
    constants: Option<usize>,
    addresses: Option<usize>,
}

impl<'a> Parts<'a> {
    fn new(cubin: &'a Cubin<'a>, budget: &'a Budget) -> Option<Self> {
        let mut own_banks: HashMap<usize, Vec<usize>> = HashMap::new();
        for (index, name) in cubin.section_names.iter().enumerate() {
            let rest = name.strip_prefix(b".nv.constant");
            if rest.is_some_and(|rest| rest.contains(&b'.')) {
                let owner = cubin.file.elf.sections[index].info as usize;
                own_banks.entry(owner).or_default().push(index);
            }
        }
        for banks in own_banks.values_mut() {
            banks.sort_by_key(|&bank| cubin.section_names[bank]);
        }
        Some(Self {
            cubin,
            budget,
            relocations: cubin.file.relocations(budget)?,
            own_banks,
            constants: cubin.by_name.get(&b".nv.constant3"[..]).copied(),
            addresses: cubin.by_name.get(&b".nv.constant4"[..]).copied(),
        })
    }

    fn describe(&self, part: Part) -> Option<Node<Part>> {
        let mut hasher = Hasher::default();
        let mut edges = Vec::new();
        match part {
            Part::Code(section) => self.code(section, &mut hasher, &mut edges)?,
            Part::Symbol(index) => self.symbol(index, &mut hasher, &mut edges)?,
            Part::Bank(section) => {
                hasher.bytes(self.spend(self.stored(section)?)?);
                self.relocate(section, 0, u64::MAX, &mut hasher, &mut edges)?;
            }
        }
        Some(Node {
            hash: hasher.finish(),
            edges,
        })
    }

    fn stored(&self, section: usize) -> Option<&'a [u8]> {
        let file = self.cubin.file;
        file.stored(file.elf.sections.get(section)?)
    }

    fn spend(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        self.budget.spend(bytes.len()).ok().map(|()| bytes)
    }

    fn relocations(&self, section: usize, start: u64, size: u64) -> &[Relocation] {
        let all = self.relocations.get(&section);
        within(all.map_or(&[], Vec::as_slice), start, size)
    }

    fn target(&self, relocation: &Relocation) -> Option<Part> {
        let symbol = self.cubin.symbols.get(relocation.symbol)?;
        Some(match symbol.section {
            Some(section) if symbol.kind == FUNCTION => Part::Code(section),
            _ => Part::Symbol(relocation.symbol),
        })
    }

    fn relocate(
        &self,
        section: usize,
        start: u64,
        size: u64,
        hasher: &mut Hasher,
        edges: &mut Vec<Part>,
    ) -> Option<()> {
        let relocations = self.relocations(section, start, size);
        self.budget.spend(size_of_val(relocations)).ok()?;
        for relocation in relocations {
            hasher.number(relocation.offset - start);
            hasher.number(relocation.kind).number(relocation.addend);
            edges.push(self.target(relocation)?);
        }
        Some(())
    }

    /// A symbol's name without its module's id, or the number that the compiler gave a literal or a local variable.
    fn name(&self, index: usize) -> Option<String> {
        let name = String::from_utf8_lossy(self.spend(self.cubin.symbols.get(index)?.name)?);
        let literal = ["$str", "__unnamed_"]
            .into_iter()
            .find(|start| name.starts_with(start));
        let local = name.rsplit_once("__").filter(|(_, number)| {
            name.starts_with('$') && number.bytes().all(|byte| byte.is_ascii_digit())
        });
        let name = literal.or(local.map(|(name, _)| name)).unwrap_or(&name);
        Some(stable(name).into_owned())
    }

    fn symbol(&self, index: usize, hasher: &mut Hasher, edges: &mut Vec<Part>) -> Option<()> {
        let symbol = self.cubin.symbols.get(index)?;
        hasher.bytes(self.name(index)?.as_bytes());
        let Some(section) = symbol.section else {
            return Some(());
        };
        let size = match symbol.kind {
            SECTION => self.cubin.file.elf.sections[section].size,
            _ => symbol.size,
        };
        let content = slice(self.stored(section)?, symbol.value, size).unwrap_or_default();
        hasher.number(size).bytes(self.spend(content)?);
        self.relocate(section, symbol.value, size, hasher, edges)
    }

    fn code(&self, section: usize, hasher: &mut Hasher, edges: &mut Vec<Part>) -> Option<()> {
        self.relocate(section, 0, u64::MAX, hasher, edges)?;
        let mut code = self.spend(self.stored(section)?)?.to_vec();
        if self.cubin.sm < 70 {
            // These instructions are not decoded, so any of them may read either bank.
            let banks = [self.constants, self.addresses];
            edges.extend(banks.into_iter().flatten().map(Part::Bank));
        } else if self.constants.or(self.addresses).is_some() {
            self.follow_banks(&mut code, hasher, edges)?;
        }
        hasher.bytes(&code);
        let own_banks = self.own_banks.get(&section).into_iter().flatten();
        edges.extend(own_banks.copied().map(Part::Bank));
        self.launch_facts(section, hasher)
    }

    /// Follows the instructions that read a shared bank. Slots are renumbered when a variable is added, so the number
    /// is blanked and the variable is hashed.
    fn follow_banks(
        &self,
        code: &mut [u8],
        hasher: &mut Hasher,
        edges: &mut Vec<Part>,
    ) -> Option<()> {
        let mut banks = Vec::new();
        for (position, instruction) in code.as_chunks_mut::<16>().0.iter_mut().enumerate() {
            let word = u128::from_le_bytes(*instruction);
            let Some(operand) = BankOperand::of(word as u64, self.cubin.sm) else {
                continue;
            };
            let bank = match operand.bank {
                CONSTANTS => self.constants,
                ADDRESSES => self.addresses,
                _ => None,
            };
            let Some(bank) = bank else { continue };
            match self.relocations(bank, operand.offset & !7, 1).first() {
                Some(slot) if operand.bank == ADDRESSES => {
                    *instruction = (word & !u128::from(operand.offset_bits)).to_le_bytes();
                    hasher.number(position as u64).number(operand.offset & 7);
                    hasher.number(slot.kind).number(slot.addend);
                    edges.push(self.target(slot)?);
                }
                _ if banks.contains(&bank) => {}
                _ => banks.push(bank),
            }
        }
        edges.extend(banks.into_iter().map(Part::Bank));
        Some(())
    }

    /// Hashes a function's parameters, launch bounds and the like.
    fn launch_facts(&self, section: usize, hasher: &mut Hasher) -> Option<()> {
        let Some(info) = self.cubin.companion(section, b".nv.info.") else {
            return Some(());
        };
        for (attribute, value) in attributes(self.spend(self.cubin.file.stored(info)?)?) {
            match attribute {
                TOOLKIT_VERSION => continue,
                PARAMETER_BANK => hasher.bytes(value.get(4..)?),
                EXTERNALS => {
                    let indices = value.chunks_exact(4);
                    let names = indices.map(|index| self.name(number(index, 0, 4) as usize));
                    let mut names = names.collect::<Option<Vec<_>>>()?;
                    names.sort();
                    hasher.bytes(names.join("\0").as_bytes())
                }
                _ => hasher.bytes(value),
            };
            hasher.number(attribute.into());
        }
        Some(())
    }
}

/// The place in a bank of constants that an instruction reads.
struct BankOperand {
    bank: u64,
    offset: u64,
    /// The bits of the instruction that hold the offset.
    offset_bits: u64,
}

impl BankOperand {
    /// Decodes the low half of an instruction for sm_70 or later.
    fn of(word: u64, sm: u32) -> Option<Self> {
        const LOAD: u64 = 0xb82;
        const UNIFORM_LOAD: u64 = 0x7ac;
        let opcode = word & 0xfff;
        let lowest_bit = match opcode {
            LOAD => 38,
            UNIFORM_LOAD if sm >= 100 => 37,
            // Before sm_100, arithmetic has forms that take an operand from a bank.
            _ if sm < 100 && matches!(opcode >> 9, 3 | 5) => 38,
            _ => return None,
        };
        let offset_bits = (1 << 54) - (1 << lowest_bit);
        Some(Self {
            bank: word >> 54 & 0x1f,
            offset: (word & offset_bits) >> lowest_bit,
            offset_bits,
        })
    }
}
