//! Finds the harmless noise in ELF files and archives.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::containers::ar;
use crate::containers::elf::{self, Elf, SectionHeader};
use crate::span::{Span, number};

/// A file with more masks, or more file symbols, is hashed as it is.
const MOST_MASKS: usize = 1_000_000;

const SYMBOL_SIZE: usize = 24;
const FILE_SYMBOL: u64 = object::elf::STT_FILE.0 as u64;

/// The start of the name of one of nvcc's temporary files, after the NUL that ends the name before it.
const TEMPORARY_NAME: &[u8] = b"\0tmpxft_########_########-";
/// Where that name has the process id.
const PROCESS_ID: Range<u64> = 7..15;

/// Where a member's header has its time, owner and group.
const TIME_AND_OWNER: Range<usize> = 16..40;

/// The ranges to leave out, in order and apart. A file that is not understood has none.
pub(super) fn find(file: Span) -> Vec<Range<u64>> {
    let masks = match file.head(ar::MAGIC.len()) {
        Ok(head) if head == ar::MAGIC => in_archive(file),
        _ => in_elf(file),
    };
    masks.unwrap_or_default()
}

fn in_archive(file: Span) -> Option<Vec<Range<u64>>> {
    let mut masks = Vec::new();
    let mut members = ar::Members::new(file);
    while let Some(member) = members.next().ok()? {
        let header = member.header.head(TIME_AND_OWNER.end).ok()?;
        let fields = header.get(TIME_AND_OWNER)?;
        // A linker refuses other characters there.
        if fields.iter().all(|byte| b"0123456789 ".contains(byte)) {
            let start = member.header.offset_in(file) + TIME_AND_OWNER.start as u64;
            masks.push(start..start + fields.len() as u64);
        }
        if !member.is_index {
            let start = member.content.offset_in(file);
            let inner = in_elf(member.content).unwrap_or_default();
            masks.extend(inner.into_iter().map(|mask| shift(mask, start)));
        }
        if masks.len() > MOST_MASKS {
            return None;
        }
    }
    Some(masks)
}

fn in_elf(file: Span) -> Option<Vec<Range<u64>>> {
    if !elf::is_elf(&file.head(8).ok()?) {
        return None;
    }
    let elf = Elf::parse(file).ok().filter(|elf| elf.is_usual)?;
    let mut masks = process_ids(&elf, file).unwrap_or_default();
    masks.extend(build_id(&elf, file));
    masks.sort_by_key(|mask| mask.start);
    Some(masks)
}

fn shift(range: Range<u64>, by: u64) -> Range<u64> {
    range.start + by..range.end + by
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

/// Whether no header and no other section shares its bytes.
fn stands_alone(elf: &Elf, section: &SectionHeader) -> bool {
    let stored = elf.sections.iter().filter(|other| other.is_stored());
    let others = stored.filter(|other| !std::ptr::eq(*other, section) && other.size > 0);
    let mut ranges = others.map(SectionHeader::range).chain(elf.tables.clone());
    !ranges.any(|range| overlap(&range, &section.range()))
}

/// The id is a hash of the rest of the file, and some linkers include the process id in that.
fn build_id(elf: &Elf, file: Span) -> Option<Range<u64>> {
    const HEADER: u64 = 16;
    const LONGEST_ID: u64 = 32;
    let mut notes = elf.sections.iter().filter(|each| each.kind == elf::NOTES);
    let section = notes.find(|section| elf.name(section) == b".note.gnu.build-id")?;
    let content = section.content(file).ok()?;
    let bytes = content.head((HEADER + LONGEST_ID) as usize).ok()?;
    let note = elf::notes(&bytes).next()?;
    let is_id = number(&bytes, 0, 4) == 4 && note.owner == b"GNU" && note.kind == 3;
    let id = HEADER..HEADER + note.content.len() as u64;
    (is_id && stands_alone(elf, section)).then(|| shift(id, section.offset))
}

/// The process ids in the names of file symbols, where neither the program nor another name can see them.
fn process_ids(elf: &Elf, file: Span) -> Option<Vec<Range<u64>>> {
    let symbols = elf.sections.iter().find(|each| each.kind == elf::SYMBOLS)?;
    let strings = elf.sections.get(symbols.link)?;
    let users = elf.sections.iter().filter(|each| each.link == symbols.link);
    let is_private = strings.kind == elf::STRINGS
        && !strings.is_loaded()
        && users.count() == 1
        && stands_alone(elf, strings);
    if !is_private {
        return None;
    }
    let table = symbols.content(file).ok()?;
    let names = strings.content(file).ok()?;

    let mut starts = BTreeSet::new();
    for_each_symbol(table, |name, is_file| {
        if is_file && starts.len() <= MOST_MASKS {
            starts.insert(name);
        }
    })?;
    if starts.len() > MOST_MASKS {
        return None;
    }
    starts.retain(|&start| is_temporary_name(names, start));
    if starts.is_empty() {
        return None;
    }

    // One name may be the tail of another. Each of these follows a NUL, so only one that starts inside it can share.
    let mut keep_shared = |name: u64, is_file: bool| {
        let first = name.saturating_sub(PROCESS_ID.end - 1);
        let shared = starts.range(first..=name).next_back().copied();
        if let Some(start) = shared.filter(|&start| !(is_file && start == name)) {
            starts.remove(&start);
        }
    };
    for_each_symbol(table, &mut keep_shared)?;
    if elf.names_section == symbols.link {
        for section in &elf.sections {
            keep_shared(section.name_offset.into(), false);
        }
    }
    let loaded = elf.loaded_ranges(file).ok()?;
    if loaded.iter().any(|range| overlap(range, &strings.range())) {
        return None;
    }
    let mask = |start| shift(PROCESS_ID, strings.offset + start);
    Some(starts.into_iter().map(mask).collect())
}

/// Visits the offset of each symbol's name, and whether it is a file's.
fn for_each_symbol(table: Span, mut visit: impl FnMut(u64, bool)) -> Option<()> {
    for chunk in table.chunks(SYMBOL_SIZE * 4096) {
        for symbol in chunk.ok()?.chunks_exact(SYMBOL_SIZE) {
            let is_file = number(symbol, 4, 1) & 0xf == FILE_SYMBOL;
            visit(number(symbol, 0, 4), is_file);
        }
    }
    Some(())
}

fn is_temporary_name(names: Span, start: u64) -> bool {
    let fits = |(&expected, byte): (&u8, &u8)| match expected {
        b'#' => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
        _ => *byte == expected,
    };
    let bytes = start
        .checked_sub(1)
        .and_then(|before| names.after(before).head(TEMPORARY_NAME.len()).ok());
    bytes.is_some_and(|bytes| {
        bytes.len() == TEMPORARY_NAME.len() && TEMPORARY_NAME.iter().zip(&bytes).all(fits)
    })
}
