//! Tells what a file is by its content, and gathers what its readers find.

use weft_model::kernels::{GpuImage, ImageKind};
use weft_pipelines::Vendor;

use crate::containers::elf::{self, Elf};
use crate::containers::{Section, ar, pe, zip};
use crate::error::Result;
use crate::limits::Limit;
use crate::names::Names;
use crate::span::Span;
use crate::{Detail, amd, intel, nvidia, offload};

/// How much of a file's start is enough to tell what it is. PTX may open with a long comment.
const HEAD: usize = 4096;

/// The architecture of code that does not say.
pub(crate) const UNKNOWN_ARCH: &str = "unknown";

/// An image with nothing in it yet. [`Scan::add`] fills in its file.
pub(crate) fn image(vendor: Vendor, arch: &str, kind: ImageKind, bytes: u64) -> GpuImage {
    GpuImage {
        file: String::new(),
        vendor,
        arch: arch.to_owned(),
        kind,
        bytes,
        source_arch: None,
        data: None,
        kernels: Vec::new(),
    }
}

pub(crate) struct Scan {
    pub(crate) detail: Detail,
    pub(crate) names: Names,
    /// The file being read, with its place in any archive. It stays there after a failure.
    place: String,
    depth: u64,
    images: Vec<GpuImage>,
}

impl Scan {
    pub(crate) fn new(name: &str, detail: Detail) -> Self {
        Self {
            detail,
            names: Names::default(),
            place: name.to_owned(),
            depth: 0,
            images: Vec::new(),
        }
    }

    pub(crate) fn place(&self) -> &str {
        &self.place
    }

    pub(crate) fn into_images(self) -> Result<Vec<GpuImage>> {
        self.names.name_all(self.images)
    }

    pub(crate) fn add(&mut self, mut image: GpuImage) -> Result<()> {
        self.names.count(self.place.len() + image.arch.len())?;
        image.file.clone_from(&self.place);
        image.kernels.shrink_to_fit();
        self.images.push(image);
        Ok(())
    }

    /// Reads something that lies inside the present container.
    pub(crate) fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.depth += 1;
        Limit::Depth.check(self.depth)?;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn member(&mut self, name: &[u8], content: Span) -> Result<()> {
        let outer = self.place.len();
        self.place.push('/');
        self.place.push_str(&String::from_utf8_lossy(name));
        self.nested(|scan| scan.file(content))?;
        self.place.truncate(outer);
        Ok(())
    }

    pub(crate) fn file(&mut self, file: Span) -> Result<()> {
        let head = file.head(HEAD)?;
        if elf::is_elf(&head) {
            self.elf(file)
        } else if head.starts_with(ar::MAGIC) {
            let mut members = ar::Members::new(file);
            while let Some(member) = members.next()? {
                if !member.is_index {
                    self.member(&member.name, member.content)?;
                }
            }
            Ok(())
        } else if zip::is_zip(&head) {
            zip::for_each_member(file, |name, content| self.member(name, content))
        } else if head.starts_with(nvidia::FATBIN_MAGIC) {
            nvidia::fatbins(self, file)
        } else if offload::is_bundle(&head) {
            offload::bundles(self, file)
        } else if head.starts_with(offload::PACKAGE_MAGIC) {
            offload::packages(self, file)
        } else if let Some(arch) = nvidia::ptx_target(&head) {
            let image = nvidia::ptx(self, &arch, &file.load(Limit::Image)?)?;
            self.add(image)
        } else {
            self.sections(&pe::sections(file, &head, holds_gpu_code)?, false)
        }
    }

    fn elf(&mut self, file: Span) -> Result<()> {
        let elf = Elf::parse(file)?;
        let image = match elf.machine {
            elf::NVIDIA => nvidia::cubin(self, None, &file.load(Limit::Image)?, file.budget)?,
            elf::AMD => amd::code_object(self, None, &file.load(Limit::Image)?, file.budget)?,
            elf::INTEL => intel::zebin(&elf, file)?,
            _ => {
                let sections = elf.sections_named(file, holds_gpu_code)?;
                return self.sections(&sections, elf.is_relocatable());
            }
        };
        self.add(image)
    }

    fn sections(&mut self, sections: &[Section], is_object: bool) -> Result<()> {
        // After a device link, the relocatable code is only that link's input, and would count twice.
        let is_linked = |section: &Section| role(&section.name) == Some(Role::Fatbins);
        let is_device_linked = !is_object && sections.iter().any(is_linked);
        for Section { name, content } in sections {
            match role(name) {
                Some(Role::RelocatableFatbins) if is_device_linked => {}
                Some(Role::Fatbins | Role::RelocatableFatbins) => nvidia::fatbins(self, *content)?,
                Some(Role::Bundles) => offload::bundles(self, *content)?,
                Some(Role::Packages) => offload::packages(self, *content)?,
                Some(Role::BundleEntry(target)) => offload::entry(self, target, *content)?,
                Some(Role::Reference) => {
                    self.add(image(Vendor::Amd, UNKNOWN_ARCH, ImageKind::Elsewhere, 0))?;
                }
                None => {}
            }
        }
        Ok(())
    }
}

/// What a section of a host file holds.
#[derive(PartialEq)]
enum Role<'a> {
    Fatbins,
    RelocatableFatbins,
    Bundles,
    Packages,
    BundleEntry(&'a [u8]),
    /// A pointer to code that ROCm's packaging moved to another file.
    Reference,
}

/// A DLL keeps only the first eight bytes of a section's name.
fn role(section: &[u8]) -> Option<Role<'_>> {
    match section {
        b".nv_fatbin" | b".nv_fatb" => Some(Role::Fatbins),
        b"__nv_relfatbin" | b"__nv_rel" => Some(Role::RelocatableFatbins),
        b".hip_fatbin" | b".hip_fat" => Some(Role::Bundles),
        b".llvm.offloading" => Some(Role::Packages),
        b".rocm_kpack_ref" => Some(Role::Reference),
        _ => section
            .strip_prefix(offload::BUNDLE_MAGIC)
            .map(Role::BundleEntry),
    }
}

fn holds_gpu_code(section: &[u8]) -> bool {
    role(section).is_some()
}
