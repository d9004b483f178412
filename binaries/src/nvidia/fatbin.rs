//! A fatbin holds one source file's code for several architectures, each compressed or not.

use weft_model::kernels::ImageKind;
use weft_pipelines::Vendor;

use super::{cubin, ptx};
use crate::error::{Problem, Result};
use crate::limits::Limit;
use crate::scan::{Scan, image};
use crate::span::{Span, number};
use crate::unpack::{BAD_STREAM, WRONG_SIZE};

/// The magic number, and version 1.
pub(crate) const FATBIN_MAGIC: &[u8] = b"\x50\xed\x55\xba\x01\x00";

const PTX: u64 = 1;
const CUBIN: u64 = 2;
const LTO_IR: u64 = 8;

const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// Flags of compression that no toolkit has been seen to write.
const OTHER_COMPRESSION: u64 = 0x1000 | 0x4000;
const SUFFIX_A: u64 = 0x10_0000;
const SUFFIX_F: u64 = 0x20_0000;

const ENTRY_HEADER: usize = 64;

/// Reads fatbins that lie back to back.
pub(crate) fn fatbins(scan: &mut Scan, section: Span) -> Result<()> {
    let otherwise = "its section of CUDA code holds no fatbin";
    let mut buffer = Vec::new();
    section.records(&[FATBIN_MAGIC], otherwise, |fatbin| {
        let header: [u8; 16] = fatbin.array(0, "a fatbin")?;
        let header_size = number(&header, 6, 2);
        let size = number(&header, 8, 8);
        let mut rest = fatbin.part(header_size, size, "a fatbin")?;
        while rest.len > 0 {
            rest = rest.after(entry(scan, rest, &mut buffer)?);
        }
        Ok(header_size + size)
    })
}

/// Reads the first entry, and gives its length.
fn entry(scan: &mut Scan, entries: Span, buffer: &mut Vec<u8>) -> Result<u64> {
    let header: [u8; ENTRY_HEADER] = entries.array(0, "an entry of a fatbin")?;
    let kind = number(&header, 0, 2);
    let header_size = number(&header, 4, 4);
    let flags = number(&header, 40, 8);
    if header_size < ENTRY_HEADER as u64 {
        return Err(Problem::Damaged("an entry of a fatbin has no valid header"));
    }
    let payload = entries.part(header_size, number(&header, 8, 8), "an entry of a fatbin")?;
    let suffix = match flags {
        _ if flags & SUFFIX_A != 0 => "a",
        _ if flags & SUFFIX_F != 0 => "f",
        _ => "",
    };
    let arch = format!("sm_{}{suffix}", number(&header, 28, 4));
    let size = match flags & (LZ4 | ZSTD | OTHER_COMPRESSION) {
        0 => payload.len,
        _ => number(&header, 56, 8),
    };
    // Some of NVIDIA's own libraries scramble their code with a key.
    let is_readable = flags & OTHER_COMPRESSION == 0 && number(&header, 48, 8) == 0;
    let unread = |kind| image(Vendor::Nvidia, &arch, kind, size);
    let image = match kind {
        CUBIN | PTX if is_readable => {
            let plain = if flags & (LZ4 | ZSTD) == 0 {
                payload.load_into(buffer, Limit::Image)?
            } else {
                let packed = payload.part(0, number(&header, 16, 4), "compressed data")?;
                &unpack(packed, flags, size)?
            };
            match kind {
                CUBIN => cubin(scan, Some(&arch), plain, payload.budget)?,
                _ => ptx(scan, &arch, plain)?,
            }
        }
        CUBIN => unread(ImageKind::Machine),
        PTX => unread(ImageKind::Ptx),
        LTO_IR => unread(ImageKind::LtoIr),
        _ => unread(ImageKind::Other),
    };
    scan.add(image)?;
    Ok(header_size + payload.len)
}

fn unpack(packed: Span, flags: u64, size: u64) -> Result<Vec<u8>> {
    let size = Limit::Image.check(size)?;
    packed.budget.spend(size)?;
    let packed = packed.load(Limit::Image)?;
    let mut plain = vec![0; size];
    let written = if flags & ZSTD != 0 {
        zstd::bulk::decompress_to_buffer(&packed, &mut plain).ok()
    } else {
        lz4_flex::block::decompress_into(&packed, &mut plain).ok()
    };
    if written.ok_or(BAD_STREAM)? != size {
        return Err(WRONG_SIZE);
    }
    Ok(plain)
}
