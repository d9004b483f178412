//! The sections of Windows programs, DLLs and objects.

use object::pe::{ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID, ImageSectionHeader};
use object::{LittleEndian, pod};

use super::{Section, decimal, name_at};
use crate::error::{Problem, Result};
use crate::limits::Limit;
use crate::span::{Span, number};

/// x86-64 and AArch64, the hosts that GPU toolkits build for.
const MACHINES: [u64; 2] = [0x8664, 0xaa64];

/// Where a header says that the tables are.
struct Layout {
    sections: u64,
    count: u64,
    /// The table of long names, in an object.
    strings: Option<u64>,
}

/// The sections whose names are wanted. A file of any other format has none.
pub(crate) fn sections<'a>(
    file: Span<'a>,
    head: &[u8],
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<Vec<Section<'a>>> {
    let layout = if head.starts_with(b"MZ") {
        program(file, head)?
    } else {
        object(file, head)
    };
    let Some(layout) = layout else {
        return Ok(Vec::new());
    };
    let size = layout.count * size_of::<ImageSectionHeader>() as u64;
    let table = file.part(layout.sections, size, "its table of sections")?;
    let table = table.load(Limit::Table)?;
    let headers: &[ImageSectionHeader] = pod::slice_from_all_bytes(&table)
        .map_err(|()| Problem::Damaged("its table of sections is not valid"))?;
    let strings = match layout.strings {
        Some(offset) => long_names(file.after(offset))?,
        None => Vec::new(),
    };
    let is_program = layout.strings.is_none();
    let mut found = Vec::new();
    for header in headers {
        let name = match header.name.strip_prefix(b"/").and_then(decimal) {
            Some(offset) => name_at(&strings, offset, b"\0"),
            None => name_at(&header.name, 0, b"\0"),
        };
        let offset = header.pointer_to_raw_data.get(LittleEndian);
        let size = header.size_of_raw_data.get(LittleEndian);
        if offset == 0 || size == 0 {
            continue;
        }
        let content = file.part(offset.into(), size.into(), "a section");
        if is_wanted(name) {
            found.push(Section {
                name: name.to_vec(),
                content: content?,
            });
        } else if is_program {
            // The table comes first, so only this shows that a program is truncated.
            content?;
        }
    }
    Ok(found)
}

/// Any file may start with `MZ`. Only one that also has the signature is a program.
fn program(file: Span, head: &[u8]) -> Result<Option<Layout>> {
    let start = number(head, 0x3c, 4);
    if file.after(start).head(4)? != b"PE\0\0" {
        return Ok(None);
    }
    let header: [u8; 20] = file.array(start + 4, "its PE header")?;
    Ok(Some(Layout {
        sections: start + 24 + number(&header, 16, 2),
        count: number(&header, 2, 2),
        strings: None,
    }))
}

/// An object has no magic number, so a file whose header does not fit is taken for something else.
fn object(file: Span, head: &[u8]) -> Option<Layout> {
    let field = |offset, width| number(head, offset, width);
    let is_big = head.starts_with(&[0, 0, 0xff, 0xff])
        && head.get(12..28) == Some(pod::bytes_of(&ANON_OBJECT_HEADER_BIGOBJ_CLASS_ID));
    let (sections, count, strings) = if is_big {
        (56, field(44, 4), field(48, 4) + field(52, 4) * 20)
    } else if MACHINES.contains(&field(0, 2)) && field(16, 2) == 0 {
        (20, field(2, 2), field(8, 4) + field(12, 4) * 18)
    } else {
        return None;
    };
    let fits = sections + count * size_of::<ImageSectionHeader>() as u64 <= file.len;
    fits.then_some(Layout {
        sections,
        count,
        strings: Some(strings),
    })
}

/// The table starts with its own size. Sections' names come before symbols', so a very large one can be cut.
fn long_names(table: Span) -> Result<Vec<u8>> {
    let size = number(&table.head(4)?, 0, 4);
    table.head(size.min(Limit::Table.most()) as usize)
}
