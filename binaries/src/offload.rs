//! Clang's containers of code for several targets: bundles, plain or compressed, and the newer packages.

use weft_model::kernels::ImageKind;
use weft_pipelines::Vendor;

use crate::containers::elf;
use crate::error::{Problem, Result};
use crate::limits::Limit;
use crate::scan::{Scan, UNKNOWN_ARCH, image};
use crate::span::{Span, number, string};
use crate::unpack::{Codec, Unpacked};
use crate::{amd, intel, nvidia};

pub(crate) const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
pub(crate) const PACKAGE_MAGIC: &[u8] = b"\x10\xff\x10\xad";

/// How much of a target's name is read.
const LONGEST_LABEL: usize = 256;

/// Whether these first bytes are a bundle's. Text may start with either magic word, but has no zeros after it.
pub(crate) fn is_bundle(head: &[u8]) -> bool {
    let is_compressed = head.starts_with(COMPRESSED_MAGIC) && head.get(5) == Some(&0);
    is_compressed || (head.starts_with(BUNDLE_MAGIC) && number(head, 28, 4) == 0)
}

/// Reads bundles that lie one after another.
pub(crate) fn bundles(scan: &mut Scan, section: Span) -> Result<()> {
    let otherwise = "its section of HIP code holds no bundle";
    section.records(&[BUNDLE_MAGIC, COMPRESSED_MAGIC], otherwise, |bundle| {
        if bundle.head(COMPRESSED_MAGIC.len())? == COMPRESSED_MAGIC {
            compressed_bundle(scan, bundle)
        } else {
            plain_bundle(scan, bundle)
        }
    })
}

fn plain_bundle(scan: &mut Scan, bundle: Span) -> Result<u64> {
    const WHAT: &str = "a bundle";
    let count = u64::from_le_bytes(bundle.array(24, WHAT)?);
    // The whole table is read first, since going back is slow in compressed data.
    let mut entries = Vec::new();
    let mut position = 32;
    for _ in 0..count {
        let header: [u8; 24] = bundle.array(position, WHAT)?;
        let content = bundle.part(number(&header, 0, 8), number(&header, 8, 8), WHAT)?;
        let label = bundle.part(position + 24, number(&header, 16, 8), WHAT)?;
        position += 24 + label.len;
        Limit::Table.check(position + size_of_val(entries.as_slice()) as u64)?;
        entries.push((label.head(LONGEST_LABEL)?, content));
    }
    for (label, content) in entries {
        entry(scan, &label, content)?;
        position = position.max(content.offset_in(bundle) + content.len);
    }
    Ok(position)
}

fn compressed_bundle(scan: &mut Scan, bundle: Span) -> Result<u64> {
    const WHAT: &str = "a compressed bundle";
    const UNKNOWN: Problem =
        Problem::Damaged("a compressed bundle has an unknown version or method");
    let header = bundle.head(32)?;
    let field = |offset, width| number(&header, offset, width);
    // Version 1 does not say where it ends.
    let (header_size, total, size) = match field(4, 2) {
        1 => (20, bundle.len, field(8, 4)),
        2 => (24, field(8, 4), field(12, 4)),
        3 => (32, field(8, 8), field(16, 8)),
        _ => return Err(UNKNOWN),
    };
    let codec = match field(6, 2) {
        0 => Codec::Zlib,
        1 => Codec::Zstd,
        _ => return Err(UNKNOWN),
    };
    bundle.budget.afford(size)?;
    let packed = bundle.part(0, total, WHAT)?.after(header_size);
    let plain = Unpacked::new(packed, codec, size)?;
    scan.nested(|scan| bundles(scan, plain.span()))?;
    Ok(header_size + plain.finish()?)
}

/// Reads packages that lie one after another. Each has one image, and pairs of strings that describe it.
pub(crate) fn packages(scan: &mut Scan, section: Span) -> Result<()> {
    const WHAT: &str = "an offloading package";
    let otherwise = "its section of offloaded code holds no package";
    section.records(&[PACKAGE_MAGIC], otherwise, |package| {
        let header: [u8; 32] = package.array(0, WHAT)?;
        let package = package.part(0, number(&header, 8, 8), WHAT)?;
        let fields: [u8; 40] = package.array(number(&header, 16, 8), WHAT)?;
        let table_size = number(&fields, 16, 8).saturating_mul(16);
        let table = package.part(number(&fields, 8, 8), table_size, WHAT)?;
        let text = |offset| {
            let bytes = package.after(offset).head(LONGEST_LABEL)?;
            Ok(string(&bytes, 0).to_vec())
        };
        let mut triple = Vec::new();
        let mut arch = Vec::new();
        for pair in table.load(Limit::Table)?.chunks_exact(16) {
            match text(number(pair, 0, 8))?.as_slice() {
                b"triple" => triple = text(number(pair, 8, 8))?,
                b"arch" => arch = text(number(pair, 8, 8))?,
                _ => {}
            }
        }
        let content = package.part(number(&fields, 24, 8), number(&fields, 32, 8), WHAT)?;
        entry(scan, &[triple, arch].join(&b'-'), content)?;
        Ok(package.len)
    })
}

/// Reads the code for the target that `label` names, such as `hipv4-amdgcn-amd-amdhsa--gfx90a`.
pub(crate) fn entry(scan: &mut Scan, label: &[u8], content: Span) -> Result<()> {
    let label = String::from_utf8_lossy(label);
    if label.starts_with("host-") || content.len == 0 {
        return Ok(());
    }
    let (vendor, arch) = if label.contains("amdgcn") || label.contains("-amd-") {
        (Vendor::Amd, amd::target_in(&label))
    } else if label.contains("nvptx") {
        let arch = label.find("sm_").map(|start| &label[start..]);
        (Vendor::Nvidia, arch)
    } else if label.contains("spir") && !label.contains("x86_64") {
        return intel::images(scan, &label, content);
    } else {
        return Ok(());
    };
    let head = content.head(4096)?;
    let machine = elf::is_elf(&head).then(|| number(&head, 18, 2) as u16);
    let load = || content.load(Limit::Image);
    let image = if machine == Some(elf::AMD) {
        amd::code_object(scan, arch, &load()?, content.budget)?
    } else if machine == Some(elf::NVIDIA) {
        nvidia::cubin(scan, arch, &load()?, content.budget)?
    } else if head.starts_with(nvidia::FATBIN_MAGIC) {
        return nvidia::fatbins(scan, content);
    } else if let Some(arch) = nvidia::ptx_target(&head) {
        nvidia::ptx(scan, &arch, &load()?)?
    } else {
        let arch = arch.unwrap_or(UNKNOWN_ARCH);
        image(vendor, arch, portable_kind(&head), content.len)
    };
    scan.add(image)
}

/// What code that is not yet for any one GPU is, by its first bytes.
pub(crate) fn portable_kind(head: &[u8]) -> ImageKind {
    match head {
        [b'B', b'C', 0xc0, 0xde, ..] => ImageKind::Bitcode,
        [0x03, 0x02, 0x23, 0x07, ..] => ImageKind::Spirv,
        _ => ImageKind::Other,
    }
}
