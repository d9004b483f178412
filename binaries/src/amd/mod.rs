//! A code object is AMD's machine code for one target, in an ELF file.

mod fingerprint;
mod metadata;
mod target;

use std::collections::HashMap;

use weft_model::kernels::{GpuImage, ImageKind};
use weft_pipelines::Vendor;

use crate::Detail;
use crate::containers::elf;
use crate::device::DeviceFile;
use crate::error::Result;
use crate::limits::Budget;
use crate::scan::{Scan, UNKNOWN_ARCH, image};
pub(crate) use target::target_in;

/// Reads a code object. `label` is the target that its bundle gave it.
pub(crate) fn code_object(
    scan: &mut Scan,
    label: Option<&str>,
    bytes: &[u8],
    budget: &Budget,
) -> Result<GpuImage> {
    let file = DeviceFile::parse(bytes, budget)?;
    let mut symbols = Vec::new();
    if file.elf.is_usual {
        symbols = file.symbols(elf::SYMBOLS)?;
        if symbols.is_empty() {
            symbols = file.symbols(elf::DYNAMIC_SYMBOLS)?;
        }
    }
    let by_name: HashMap<_, _> = symbols.iter().map(|each| (each.name, each)).collect();

    let mut kernels = Vec::new();
    let mut descriptors = Vec::new();
    let stated = metadata::read(&file, |described| {
        let mut figures = described.figures();
        let code = by_name.get(described.name()?);
        figures.code_bytes = code.and_then(|code| code.size.try_into().ok());
        kernels.push(scan.names.kernel(described.name()?, figures)?);
        if scan.detail == Detail::Fingerprints {
            let descriptor = described.descriptor().and_then(|name| by_name.get(name));
            descriptors.push(descriptor.map(|symbol| (symbol.value, described.hash())));
        }
        Ok(())
    })?;

    let flagged = target::of_header(&file.elf);
    let arch = stated.as_deref().and_then(target_in);
    let arch = arch.or(flagged.as_deref()).or(label);
    let arch = arch.unwrap_or(UNKNOWN_ARCH);
    let mut image = image(Vendor::Amd, arch, ImageKind::Machine, bytes.len() as u64);
    image.kernels = kernels;
    if scan.detail == Detail::Fingerprints && !file.elf.is_relocatable() {
        fingerprint::fill(&file, &symbols, &descriptors, &mut image);
    }
    Ok(image)
}
