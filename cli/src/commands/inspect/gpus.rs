//! Which GPUs can run some code.
//!
//! This is wider than where a pipeline tests it: a cubin for sm_80 runs on sm_86, and proves nothing about sm_86's paths.

use itertools::Itertools;
use serde::Serialize;
use weft_model::kernels::{GpuImage, ImageKind};
use weft_pipelines::{Vendor, catalog};

/// Chips, in the catalog's order. An AMD one keeps any mode that it must be in: `gfx90a:xnack+`.
#[derive(Serialize)]
pub(super) struct Gpus {
    pub(super) runs_on: Vec<String>,
    /// Those that can run it only once their driver has compiled its PTX.
    pub(super) runs_on_through_ptx: Vec<String>,
}

impl Gpus {
    pub(super) fn that_run(images: &[GpuImage]) -> Self {
        let chips_for = |kind| {
            // A link step adds empty images for its own default architecture. Intel's kernels are not listed.
            let targets = images
                .iter()
                .filter(|image| image.kind == kind)
                .filter(|image| !image.kernels.is_empty() || image.vendor == Vendor::Intel)
                .map(|image| (image.vendor, image.arch.as_str()));
            let chips = targets.unique().flat_map(|(vendor, arch)| {
                let chips = chips(vendor, arch, kind).into_iter();
                chips.map(move |chip| (vendor, chip))
            });
            let ordered = chips.unique().sorted_by_cached_key(|(vendor, chip)| {
                catalog::arch_order(Some(*vendor), Some(chip))
            });
            ordered.map(|(_, chip)| chip).collect_vec()
        };
        let runs_on = chips_for(ImageKind::Machine);
        let mut runs_on_through_ptx = chips_for(ImageKind::Ptx);
        runs_on_through_ptx.retain(|chip| !runs_on.contains(chip));
        Self {
            runs_on,
            runs_on_through_ptx,
        }
    }
}

fn chips(vendor: Vendor, arch: &str, kind: ImageKind) -> Vec<String> {
    let own = catalog::chip(vendor, arch);
    let mut chips = catalog::other_chips(vendor, arch);
    // A suffix ties the code to its chip, or to its family.
    if let Some(built_for) = sm(arch).and(sm(&own)) {
        let can_run =
            |gpu: u32| gpu > built_for && (kind == ImageKind::Ptx || gpu / 10 == built_for / 10);
        let later = catalog::architectures().filter(|known| sm(&known.name).is_some_and(can_run));
        chips.extend(later.map(|known| known.name.clone()));
    }
    // A generic target is not itself a chip.
    if catalog::find(arch).is_none_or(|known| known.members.is_empty()) {
        chips.insert(0, own);
    }
    let modes = arch.find(':').map_or("", |start| &arch[start..]);
    chips.into_iter().map(|chip| chip + modes).collect()
}

/// The 90 of `sm_90`, and nothing for `sm_90a`.
fn sm(arch: &str) -> Option<u32> {
    arch.strip_prefix("sm_")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(vendor: Vendor, arch: &str) -> String {
        chips(vendor, arch, ImageKind::Machine).join(" ")
    }

    #[test]
    fn a_cubin_runs_on_later_chips_of_its_major_version_unless_a_suffix_ties_it() {
        assert_eq!(machine(Vendor::Nvidia, "sm_86"), "sm_86 sm_87 sm_88 sm_89");
        assert_eq!(machine(Vendor::Nvidia, "sm_100a"), "sm_100");
        assert_eq!(machine(Vendor::Nvidia, "sm_120f"), "sm_120 sm_121");
        assert_eq!(machine(Vendor::Nvidia, "sm_101"), "sm_110");
    }

    #[test]
    fn ptx_runs_on_every_later_chip_unless_a_suffix_ties_it() {
        let ptx = |arch| chips(Vendor::Nvidia, arch, ImageKind::Ptx);
        assert!(ptx("sm_89").starts_with(&["sm_89", "sm_90", "sm_100"].map(String::from)));
        assert_eq!(ptx("sm_90a"), ["sm_90"]);
        assert!(!ptx("sm_100f").contains(&"sm_120".to_owned()));
    }

    #[test]
    fn amd_code_runs_on_its_chip_in_its_mode_or_on_a_generic_targets_members() {
        assert_eq!(machine(Vendor::Amd, "gfx90a:xnack+"), "gfx90a:xnack+");
        assert_eq!(machine(Vendor::Amd, "gfx9-4-generic"), "gfx942 gfx950");
    }
}
