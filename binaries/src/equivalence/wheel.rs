//! The digest of a wheel, without its times and its compression.
//!
//! Tools differ in which of a zip file's two copies of a header they believe, and in what they make of bytes between
//! members. So every byte is accounted for: both copies are hashed, a field that follows from the compression is left
//! out only if it is right, and a file with any gap is not treated as a wheel.

use std::collections::HashMap;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Crc;
use sha2::{Digest as _, Sha256};

use super::{Digest, Hasher, masked, masks};
use crate::containers::zip::{self, Entry, Packing};
use crate::limits::Limit;
use crate::span::{Span, number};

const CENTRAL_HEADER: u64 = 46;
const ZIP64_END_MAGIC: &[u8] = b"PK\x06\x06";
const ZIP64_FIELD: u64 = 1;
const TIMES_FIELD: u64 = 0x5455;

/// The flags that say how hard the compressor tried.
const LEVEL_FLAGS: u8 = 0b110;

/// `None` if the file is not a wheel, or not a plain and valid one.
pub(super) fn digest(file: Span) -> Option<Digest> {
    let entries = zip::entries(file).ok()?;
    let mut records = entries.iter().filter(|entry| is_record(&entry.name));
    let record = records.next().filter(|_| records.next().is_none())?;

    let mut hasher = Hasher::new("wheel");
    hasher.number(entries.len() as u64);
    let directory = entries.first()?.central_header;
    let mut position = 0;
    let mut plain_hashes = HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        let packed = entry.packed(file).ok()?;
        let start = packed.offset_in(file);
        let end = start + packed.len;
        let next = entries.get(index + 1);
        let next = next.map_or(directory, |next| next.local_header);
        let local = load(file, position, start).filter(|_| entry.local_header == position)?;
        header(&mut hasher, local, Copy::Local, entry)?;
        descriptor(&mut hasher, &load(file, end, next)?, entry)?;
        position = next;

        let (digest, plain_hash) = with_content(file, entry, |content| member(content, entry))?;
        if plain_hashes.insert(&*entry.name, plain_hash).is_some() {
            return None;
        }
        if entry.name != record.name {
            hasher.bytes(&digest);
        }
    }
    for entry in &entries {
        let fixed = load(file, position, position + CENTRAL_HEADER)?;
        let lengths = [28, 30, 32].map(|offset| number(&fixed, offset, 2));
        let end = position + CENTRAL_HEADER + lengths.iter().sum::<u64>();
        let central = load(file, position, end).filter(|_| entry.central_header == position)?;
        header(&mut hasher, central, Copy::Central, entry)?;
        position = end;
    }
    ending(
        &mut hasher,
        load(file, position, file.len)?,
        directory..position,
    );

    let text = with_content(file, record, |content| content.load(Limit::Table).ok())?;
    record_lines(&mut hasher, &text, &plain_hashes);
    Some(hasher.finish())
}

fn is_record(name: &[u8]) -> bool {
    let folder = name.strip_suffix(b".dist-info/RECORD");
    folder.is_some_and(|folder| !folder.contains(&b'/'))
}

fn load(file: Span, start: u64, end: u64) -> Option<Vec<u8>> {
    let part = file.part(start, end.checked_sub(start)?, "a header").ok()?;
    part.load(Limit::Table).ok()
}

/// Reads a member, and checks that its packed bytes hold nothing more.
fn with_content<T>(file: Span, entry: &Entry, read: impl FnOnce(Span) -> Option<T>) -> Option<T> {
    let packed = entry.packed(file).ok()?;
    match entry.packing? {
        Packing::Stored => read(packed).filter(|_| packed.len == entry.size),
        Packing::Deflated => {
            let plain = entry.inflate(packed).ok()?;
            let value = read(plain.span())?;
            (plain.finish().ok()? == packed.len).then_some(value)
        }
    }
}

/// A member's digest without noise, and the hash of it as it is.
fn member(content: Span, entry: &Entry) -> Option<(Digest, Digest)> {
    let mut plain = Sha256::new();
    let mut crc = Crc::new();
    let digest = masked(content, &masks::find(content), |bytes| {
        plain.update(bytes);
        crc.update(bytes);
    });
    let digest = digest.ok().filter(|_| crc.sum() == entry.crc)?;
    Some((digest, plain.finalize().into()))
}

#[derive(PartialEq)]
enum Copy {
    Local,
    Central,
}

fn header(hasher: &mut Hasher, mut bytes: Vec<u8>, copy: Copy, entry: &Entry) -> Option<()> {
    // The fields that both copies have start at `common`.
    let (common, name) = match copy {
        Copy::Local => (4, zip::LOCAL_HEADER),
        Copy::Central => (6, CENTRAL_HEADER),
    };
    let extra = (name + number(&bytes, common + 22, 2)) as usize;
    let extra = extra..extra + number(&bytes, common + 24, 2) as usize;
    extra_fields(hasher, bytes.get_mut(extra)?, entry);
    if copy == Copy::Central {
        blank_if_right(hasher, &mut bytes, 42, 4, entry.local_header);
    }

    // It takes version 1.0 to store and 2.0 to deflate. Some writers also give that as their own version.
    for offset in [4, common] {
        if let Some(version @ 10) = bytes.get_mut(offset) {
            *version = 20;
        }
    }
    let fields = bytes.get_mut(common..common + 26)?;
    let method = match entry.packing? {
        Packing::Stored => 0,
        Packing::Deflated => 8,
    };
    fields[2] &= !LEVEL_FLAGS;
    blank_if_right(hasher, fields, 4, 2, method);
    fields[6..10].fill(0);
    blank_if_right(hasher, fields, 10, 4, entry.crc.into());
    blank_if_right(hasher, fields, 14, 4, entry.packed_size);
    hasher.bytes(&bytes);
    Some(())
}

/// Blanks the times among a header's extra fields, and the packed size and offset where zip64 repeats them.
fn extra_fields(hasher: &mut Hasher, mut rest: &mut [u8], entry: &Entry) {
    let mut verdicts = Hasher::new("extra fields");
    loop {
        let id = number(rest, 0, 2);
        let length = 4 + number(rest, 2, 2) as usize;
        let Some((field, after)) = rest.split_at_mut_checked(length) else {
            break;
        };
        match id {
            TIMES_FIELD if (5..=17).contains(&length) => field[5..].fill(0),
            ZIP64_FIELD if length >= 20 && number(field, 4, 8) == entry.size => {
                blank_if_right(&mut verdicts, field, 12, 8, entry.packed_size);
                blank_if_right(&mut verdicts, field, 20, 8, entry.local_header);
            }
            _ => {}
        }
        rest = after;
    }
    hasher.bytes(&verdicts.finish());
}

/// A writer that cannot seek puts a member's checksum and sizes after it. Nothing else may be there.
fn descriptor(hasher: &mut Hasher, bytes: &[u8], entry: &Entry) -> Option<()> {
    hasher.number(bytes.len() as u64);
    let (fields, width) = match bytes.len() {
        0 => return Some(()),
        12 => (bytes, 4),
        16 => (bytes.strip_prefix(b"PK\x07\x08")?, 4),
        24 => (bytes.strip_prefix(b"PK\x07\x08")?, 8),
        _ => return None,
    };
    let is_right = number(fields, 0, 4) == u64::from(entry.crc)
        && number(fields, 4, width) == entry.packed_size
        && number(fields, 4 + width, width) == entry.size;
    is_right.then_some(())
}

/// Hashes what follows the directory, without the offsets that lead back to it.
fn ending(hasher: &mut Hasher, mut bytes: Vec<u8>, directory: Range<u64>) {
    let right_offsets: &[_] = if bytes.starts_with(zip::END_MAGIC) {
        &[(16, 4, directory.start)]
    } else if bytes.starts_with(ZIP64_END_MAGIC) && number(&bytes, 4, 8) == 44 {
        // Its own record, the pointer to that, and then the usual record.
        &[
            (48, 8, directory.start),
            (64, 8, directory.end),
            (92, 4, directory.start),
        ]
    } else {
        &[]
    };
    hasher.number(right_offsets.len() as u64);
    for &(offset, width, right) in right_offsets {
        blank_if_right(hasher, &mut bytes, offset, width, right);
    }
    hasher.bytes(&bytes);
}

/// Blanks a field that has the value that it should, and hashes whether it did.
fn blank_if_right(hasher: &mut Hasher, bytes: &mut [u8], offset: usize, width: usize, right: u64) {
    let field = bytes.get_mut(offset..offset + width);
    let field = field.filter(|field| number(field, 0, width) == right);
    hasher.number(field.is_some().into());
    if let Some(field) = field {
        field.fill(0);
    }
}

/// Hashes `RECORD`, without each hash that is right for its file, since that includes the noise.
fn record_lines(hasher: &mut Hasher, text: &[u8], plain_hashes: &HashMap<&[u8], Digest>) {
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let mut fields = line.splitn(3, |&byte| byte == b',');
        let name = fields.next().unwrap_or_default();
        let right = plain_hashes.get(name);
        let right = right.map(|hash| format!("sha256={}", URL_SAFE_NO_PAD.encode(hash)));
        match (right, fields.next(), fields.next()) {
            (Some(right), Some(written), Some(size)) if written == right.as_bytes() => {
                hasher.number(1);
                hasher.bytes(name);
                hasher.bytes(size);
            }
            _ => {
                hasher.number(0);
                hasher.bytes(line);
            }
        }
    }
}
