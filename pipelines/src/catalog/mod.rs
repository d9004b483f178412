//! What Weft knows of GPUs and toolkits, read from the data files in `catalog/`.

mod arch;
mod data;
#[cfg(test)]
mod tests;

pub(crate) use arch::Arch;
pub use data::{Architecture, Capability, FormerName, Official, Suffix, Toolkit};

use crate::text::some_of;
use crate::{Vendor, Version};

/// Every known architecture, by vendor.
pub fn architectures() -> impl Iterator<Item = &'static Architecture> + Clone {
    Vendor::ALL
        .into_iter()
        .flat_map(|vendor| &data::of(vendor).architectures)
}

/// The vendor's known toolkits, oldest first.
pub fn toolkits(vendor: Vendor) -> &'static [Toolkit] {
    &data::of(vendor).toolkits
}

/// What `has=` can ask of the vendor's architectures.
pub fn capabilities(vendor: Vendor) -> &'static [Capability] {
    &data::of(vendor).capabilities
}

/// The architectures that have a capability, in words.
pub fn architectures_with(vendor: Vendor, capability: &Capability) -> String {
    if let Some(sm) = capability.sm {
        return format!("sm_{sm} or higher");
    }
    some_of(data::of(vendor).architectures.iter().filter_map(|entry| {
        let names = ["", "f", "a"]
            .into_iter()
            .filter_map(|suffix| Arch::parse(&format!("{}{suffix}", entry.name)));
        names
            .filter(Arch::is_known)
            .find(|arch| arch.offers(None, capability))
            .map(|arch| arch.name)
    }))
}

/// Reads any spelling of an architecture, such as `8.0+PTX` or `GFX90A`. A well-formed name need not be known.
pub fn parse(spelling: &str) -> Option<(Vendor, String)> {
    Arch::parse(spelling).map(|arch| (arch.vendor, arch.name))
}

pub fn find(arch: &str) -> Option<&'static Architecture> {
    Arch::parse(arch)?.entry
}

/// The hardware that a listed name runs on: `sm_90` for `sm_90a`, `gfx90a` for `gfx90a:xnack+`, `sm_110` for `sm_101`.
pub fn chip(vendor: Vendor, arch: &str) -> String {
    Arch::parse_for(vendor, arch)
        .map_or_else(|| arch.to_ascii_lowercase(), |arch| arch.chip().to_owned())
}

/// The chips besides [`chip`] on which a family target runs: `sm_103` for `sm_100f`, `gfx1100` for `gfx11-generic`.
pub fn other_chips(vendor: Vendor, arch: &str) -> Vec<String> {
    Arch::parse_for(vendor, arch)
        .map(|arch| arch.other_chips())
        .unwrap_or_default()
}

/// Whether code that was built for `arch` may be tested on a GPU with that chip.
pub fn runs_on(vendor: Vendor, arch: &str, gpu_chip: &str) -> bool {
    chip(vendor, arch) == gpu_chip
        || other_chips(vendor, arch)
            .iter()
            .any(|other| other == gpu_chip)
}

/// Whether code that was compiled for `built` counts as a build for `arch`: `sm_90a` does for `sm_90`, and
/// `gfx11-generic` for `gfx1100`. That older code would merely run there, as `sm_80` does on `sm_86`, is not enough.
pub fn is_build_for(vendor: Vendor, arch: &str, built: &str) -> bool {
    let both = Arch::parse_for(vendor, arch).zip(Arch::parse_for(vendor, built));
    both.is_some_and(|(arch, built)| arch.is_served_by(&built))
}

/// A key that sorts architectures by vendor, then as the catalog lists their chips, so that `sm_90a` follows `sm_90`.
/// Names that the catalog lacks come next, and `None` comes last.
pub fn arch_order(vendor: Option<Vendor>, arch: Option<&str>) -> impl Ord + use<> {
    let chip = vendor.zip(arch).map(|(vendor, arch)| chip(vendor, arch));
    let position = chip.and_then(|chip| architectures().position(|known| known.name == chip));
    (
        vendor.is_none(),
        vendor,
        arch.is_none(),
        position.unwrap_or(usize::MAX),
        arch.map(str::to_owned),
    )
}

pub fn family(arch: &str) -> Option<&'static str> {
    find(arch)?.families.first().map(String::as_str)
}

/// Whether the toolkit's compiler accepts the architecture, as far as the catalog knows.
pub(crate) fn compiles(arch: &str, toolkit: &Version) -> bool {
    Arch::parse(arch).is_none_or(|arch| arch.refusal(None, toolkit).is_none())
}

/// The tags of the products that a device's name holds: `h100` for `NVIDIA H100 80GB HBM3`.
pub fn product_tags(device_name: &str) -> Vec<String> {
    let words: Vec<String> = device_name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .map(squeeze)
        .collect();
    let phrases: Vec<String> = (1..=4)
        .flat_map(|length| words.windows(length))
        .map(<[String]>::concat)
        .collect();
    products()
        .map(|(tag, _)| tag)
        .filter(|tag| phrases.contains(tag))
        .collect()
}

/// The tag and architecture of a product, named in full (`AMD Instinct MI250X`) or by its start (`mi300`).
pub fn find_product(name: &str) -> Option<(String, &'static Architecture)> {
    let (named, start) = (product_tags(name), squeeze(name));
    let begun = || products().find(|(tag, _)| start.len() >= 5 && tag.starts_with(&start));
    products()
        .find(|(tag, _)| named.contains(tag))
        .or_else(begun)
}

pub fn find_pci_id(vendor: Vendor, device_id: u16) -> Option<&'static Architecture> {
    data::of(vendor)
        .architectures
        .iter()
        .find(|entry| entry.pci_ids.contains(&device_id))
}

/// Finds an Intel architecture by the IP version that `sycl-ls` prints, such as 12.55.8.
pub fn find_ip_version(version: &Version) -> Option<&'static Architecture> {
    architectures().find(|entry| {
        entry
            .ip_version
            .as_ref()
            .is_some_and(|ip| version.starts_with(ip))
    })
}

/// The oldest driver that runs binaries built with the toolkit, if there is a known minimum.
pub fn min_driver(vendor: Vendor, toolkit: &Version) -> Option<Version> {
    let known = release(vendor, toolkit)?;
    known.cubin_driver.clone().or_else(|| known.driver.clone())
}

/// The newest known release that is not newer than `toolkit`, which stands in for it.
pub(crate) fn release(vendor: Vendor, toolkit: &Version) -> Option<&'static Toolkit> {
    toolkits(vendor)
        .iter()
        .rev()
        .find(|known| known.version.cmp_written(toolkit).is_le())
}

/// The oldest CUDA toolkit whose PTX version passes the test.
pub(crate) fn first_cuda_with(ptx: impl Fn(&Version) -> bool) -> Option<&'static Version> {
    toolkits(Vendor::Nvidia)
        .iter()
        .find(|known| known.ptx.as_ref().is_some_and(&ptx))
        .map(|known| &known.version)
}

pub(crate) fn find_capability(name: &str) -> Option<(Vendor, &'static Capability)> {
    let name = squeeze(name);
    let mut all = Vendor::ALL
        .into_iter()
        .flat_map(|vendor| capabilities(vendor).iter().map(move |it| (vendor, it)));
    all.find(|(_, capability)| squeeze(&capability.name) == name)
}

pub(crate) fn find_family(name: &str) -> Option<(Vendor, &'static str)> {
    let name = squeeze(name);
    families().find(|(_, family)| squeeze(family) == name)
}

pub(crate) fn families() -> impl Iterator<Item = (Vendor, &'static str)> {
    architectures().flat_map(|entry| {
        entry
            .families
            .iter()
            .map(|family| (entry.vendor, family.as_str()))
    })
}

fn products() -> impl Iterator<Item = (String, &'static Architecture)> {
    architectures().flat_map(|entry| {
        entry
            .products
            .iter()
            .map(move |product| (squeeze(product), entry))
    })
}

/// Drops case and punctuation, so that `RTX 4090` is `rtx4090` and `cp.async` is `cp_async`.
fn squeeze(name: &str) -> String {
    name.chars()
        .filter(|c| !matches!(c, ' ' | '-' | '_' | '.'))
        .map(|c| c.to_ascii_lowercase())
        .collect()
}
