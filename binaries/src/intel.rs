//! The targets of SYCL code for Intel's GPUs. Its kernels are not read.

use weft_model::kernels::{GpuImage, ImageKind};
use weft_pipelines::{Vendor, Version, catalog};

use crate::containers::ar;
use crate::containers::elf::{self, Elf};
use crate::error::Result;
use crate::limits::Limit;
use crate::offload::portable_kind;
use crate::scan::{Scan, UNKNOWN_ARCH, image};
use crate::span::{Span, number};
use crate::unpack::{BAD_STREAM, Codec, Unpacked};

const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

/// The note that has the hardware's version.
const VERSION_NOTE: u64 = 6;

/// What code that names no GPU is listed under.
const ANY_GPU: &str = "spir64";

/// Reads the images for one of the compiler's targets, which lie one after another, compressed or not.
pub(crate) fn images(scan: &mut Scan, label: &str, mut rest: Span) -> Result<()> {
    loop {
        rest = rest.skip_zeros()?;
        let head = rest.head(64)?;
        let length = if head.is_empty() {
            return Ok(());
        } else if head.starts_with(ZSTD_MAGIC) {
            let size = zstd::zstd_safe::get_frame_content_size(&head);
            let size = size.ok().flatten().ok_or(BAD_STREAM)?;
            rest.budget.afford(size)?;
            let plain = Unpacked::new(rest, Codec::Zstd, size)?;
            scan.nested(|scan| images(scan, label, plain.span()))?;
            plain.finish()?
        } else if head.starts_with(ar::MAGIC) {
            several_devices(scan, rest)?
        } else if elf::is_elf(&head) {
            let elf = Elf::parse(rest)?;
            let file = rest.part(0, elf.end(), "an image")?;
            scan.add(zebin(&elf, file)?)?;
            file.len
        } else {
            // Nothing says where these end, so they count as one.
            let arch = labelled_arch(label);
            scan.add(image(Vendor::Intel, &arch, portable_kind(&head), rest.len))?;
            rest.len
        };
        rest = rest.after(length);
    }
}

/// Code for several GPUs is an archive, with members such as `64.12.60.7`. Gives its length.
fn several_devices(scan: &mut Scan, archive: Span) -> Result<u64> {
    let mut members = ar::Members::new(archive);
    while members.has_next()? {
        let Some(member) = members.next()? else { break };
        let name = String::from_utf8_lossy(&member.name);
        let size = member.content.len;
        if let Some(device) = name.strip_prefix("64.") {
            let arch = arch_name(device);
            scan.add(image(Vendor::Intel, &arch, ImageKind::Machine, size))?;
        } else if name == "generic_ir" {
            scan.add(image(Vendor::Intel, ANY_GPU, ImageKind::Spirv, size))?;
        }
    }
    Ok(members.rest.offset_in(archive))
}

/// Machine code for one GPU, which a note names.
pub(crate) fn zebin(elf: &Elf, file: Span) -> Result<GpuImage> {
    let mut arch = UNKNOWN_ARCH.to_owned();
    for section in elf.sections_named(file, |name| name == b".note.intelgt.compat")? {
        let notes = section.content.load(Limit::Table)?;
        if let Some(note) = elf::notes(&notes).find(|note| note.kind == VERSION_NOTE) {
            let packed = number(note.content, 0, 4);
            let version = format!("{}.{}.{}", packed >> 22, packed >> 14 & 0xff, packed & 0x3f);
            arch = arch_name(&version);
        }
    }
    Ok(image(Vendor::Intel, &arch, ImageKind::Machine, file.len))
}

/// The GPU in a label such as `sycl-spir64_gen-unknown-unknown-pvc`, which an object has before it is linked.
fn labelled_arch(label: &str) -> String {
    let last = label.rsplit('-').next().unwrap_or_default();
    match catalog::parse(last) {
        Some((Vendor::Intel, arch)) => arch,
        _ => ANY_GPU.to_owned(),
    }
}

/// The catalog's name for a device that is given by version or by name, or else the text as it is.
fn arch_name(device: &str) -> String {
    let version = device.parse::<Version>().ok();
    let known = version.and_then(|version| catalog::find_ip_version(&version));
    let known = known.or_else(|| catalog::find(&device.replace('-', "_")));
    known.map_or_else(|| device.to_owned(), |known| known.name.clone())
}
