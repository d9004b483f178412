//! The members of a static library.
//!
//! `object`'s reader hides the index and the place of each header, and equivalence needs both.

use object::archive::{Header, TERMINATOR};
use object::pod;

use super::{LONGEST_NAME, decimal, name_at};
use crate::error::{Problem, Result};
use crate::limits::Limit;
use crate::span::Span;

/// A thin archive has another, and holds no code of its own.
pub(crate) const MAGIC: &[u8] = &object::archive::MAGIC;

const HEADER: usize = size_of::<Header>();
const BAD_HEADER: Problem = Problem::Damaged("the header of an archive's member is not valid");

pub(crate) struct Member<'a> {
    pub(crate) name: Vec<u8>,
    pub(crate) header: Span<'a>,
    pub(crate) content: Span<'a>,
    /// Whether it is one of the archive's own tables.
    pub(crate) is_index: bool,
}

pub(crate) struct Members<'a> {
    /// What follows the last member that was read.
    pub(crate) rest: Span<'a>,
    long_names: Vec<u8>,
}

impl<'a> Members<'a> {
    pub(crate) fn new(archive: Span<'a>) -> Self {
        Self {
            rest: archive.after(MAGIC.len() as u64),
            long_names: Vec::new(),
        }
    }

    /// Whether a header follows, for an archive that has other data after it.
    pub(crate) fn has_next(&self) -> Result<bool> {
        let head = self.rest.head(HEADER)?;
        Ok(head.len() == HEADER && head.ends_with(&TERMINATOR))
    }

    pub(crate) fn next(&mut self) -> Result<Option<Member<'a>>> {
        let bytes = self.rest.head(HEADER)?;
        if bytes.len() < HEADER && bytes.iter().all(|&byte| byte == b'\n') {
            return Ok(None);
        }
        let header = self.rest.part(0, HEADER as u64, "its last member")?;
        let (fields, _) = pod::from_bytes::<Header>(&bytes).map_err(|()| BAD_HEADER)?;
        let size = decimal(&fields.size).filter(|_| fields.terminator == TERMINATOR);
        let size = size.ok_or(BAD_HEADER)?;
        let mut content = self.rest.part(HEADER as u64, size, "its last member")?;
        self.rest = self.rest.after(HEADER as u64 + size.next_multiple_of(2));

        let written = fields.name.trim_ascii_end();
        if written == b"//" {
            self.long_names = content.load(Limit::Table)?;
        }
        let mut name = if let Some(offset) = written.strip_prefix(b"/").and_then(decimal) {
            name_at(&self.long_names, offset, b"\n\0").to_vec()
        } else if let Some(length) = written.strip_prefix(b"#1/").and_then(decimal) {
            let name = content.part(0, length, "a member's name")?;
            content = content.after(length);
            name_at(&name.head(LONGEST_NAME)?, 0, b"\0").to_vec()
        } else {
            written.to_vec()
        };
        name.pop_if(|last| *last == b'/');
        let is_index = matches!(written, b"/" | b"//" | b"/SYM64/" | b"/<ECSYMBOLS>/")
            || name.starts_with(b"__.SYMDEF");
        Ok(Some(Member {
            name,
            header,
            content,
            is_index,
        }))
    }
}
