//! A digest of a file that leaves out harmless noise, and nothing else.
//!
//! It decides whether a test is skipped, so every doubt is settled by hashing more. What is hashed can be decoded again:
//! each part has a tag and a length, and the places of the masks are hashed with the bytes. So two files share a digest
//! only if they have the same masks and the same bytes outside them.

mod masks;
mod wheel;

use std::io::{Read, Seek};
use std::ops::Range;

use sha2::{Digest as _, Sha256};

use crate::containers::zip;
use crate::error::Result;
use crate::limits::Budget;
use crate::span::{CHUNK, Input, Span};

type Digest = [u8; 32];

pub(crate) fn digest<R: Read + Seek>(input: &Input<R>) -> Result<Digest> {
    let budget = Budget::for_file(input.len());
    let file = input.span(&budget);
    if zip::is_zip(&file.head(16)?)
        && let Some(digest) = wheel::digest(file)
    {
        return Ok(digest);
    }
    let masks = masks::find(file);
    // A bomb may have used up the budget, and must still be hashed.
    let budget = Budget::for_file(input.len());
    masked(input.span(&budget), &masks, |_| {})
}

/// Hashes a file with those ranges, which are in order, set to zero. `observe` sees the bytes as they are.
fn masked(file: Span, mut masks: &[Range<u64>], mut observe: impl FnMut(&[u8])) -> Result<Digest> {
    let mut hasher = Hasher::new("file");
    hasher.number(masks.len() as u64);
    for mask in masks {
        hasher.number(mask.start);
        hasher.number(mask.end);
    }
    hasher.number(file.len);
    let mut start = 0;
    for chunk in file.chunks(CHUNK) {
        let mut chunk = chunk?;
        observe(&chunk);
        let end = start + chunk.len() as u64;
        masks = &masks[masks.partition_point(|mask| mask.end <= start)..];
        for mask in masks.iter().take_while(|mask| mask.start < end) {
            let from = mask.start.max(start) - start;
            let to = mask.end.min(end) - start;
            chunk[from as usize..to as usize].fill(0);
        }
        hasher.0.update(&chunk);
        start = end;
    }
    Ok(hasher.finish())
}

struct Hasher(Sha256);

impl Hasher {
    fn new(format: &str) -> Self {
        let mut hasher = Self(Sha256::new());
        hasher.bytes(format!("weft equivalence 1: {format}").as_bytes());
        hasher
    }

    fn number(&mut self, number: u64) {
        self.0.update(number.to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.update(bytes);
    }

    fn finish(self) -> Digest {
        self.0.finalize().into()
    }
}
