//! The host's formats, in which GPU code travels.

pub(crate) mod ar;
pub(crate) mod elf;
pub(crate) mod pe;
pub(crate) mod zip;

use crate::span::Span;

/// A section of a program, library or object.
pub(crate) struct Section<'a> {
    pub(crate) name: Vec<u8>,
    pub(crate) content: Span<'a>,
}

/// The longest name of a section or of an archive's member that is kept. Longer ones are cut.
const LONGEST_NAME: usize = 1024;

/// The name at that offset of a table, up to any of the bytes that end one.
fn name_at<'a>(table: &'a [u8], offset: u64, ends: &[u8]) -> &'a [u8] {
    let offset = usize::try_from(offset).unwrap_or(usize::MAX);
    let rest = table.get(offset..).unwrap_or_default();
    let name = rest.iter().take(LONGEST_NAME);
    &rest[..name.take_while(|byte| !ends.contains(byte)).count()]
}

/// A number that is written out and padded with spaces or NULs.
fn decimal(field: &[u8]) -> Option<u64> {
    let digits = str::from_utf8(field).ok()?;
    digits.trim_matches([' ', '\0']).parse().ok()
}
