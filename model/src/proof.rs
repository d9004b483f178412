//! Whether the files that a job made hold GPU code for its architectures.

use std::collections::BTreeSet;

use itertools::Itertools;
use weft_pipelines::text::some_of;
use weft_pipelines::{Cell, Vendor, catalog};

use crate::kernels::{GpuImage, ImageKind};

/// Says which of the cell's architectures the images lack, what they hold instead, and how to mend that. It completes
/// "its binaries". `None` if they lack none.
pub fn shortfall(cell: &Cell, images: &[GpuImage]) -> Option<String> {
    let Some(vendor) = cell.vendor.filter(|_| !cell.archs.is_empty()) else {
        return lack_of_any_kernel(cell.vendor, images);
    };
    let is_built = |position: &usize| images.iter().any(|image| proves(image, cell, *position));
    let lacking = (0..cell.archs.len()).filter(|position| !is_built(position));
    let lacking = lacking.map(|position| &cell.archs[position]).collect_vec();
    (!lacking.is_empty()).then(|| {
        format!(
            "hold no kernel for {}: {}; {}",
            some_of(lacking),
            instead(images),
            advice(vendor, cell.archs.len())
        )
    })
}

/// The same for a cell with no architecture. Any kernel will do for `per: run`, and any of its vendor's for `per: vendor`.
fn lack_of_any_kernel(vendor: Option<Vendor>, images: &[GpuImage]) -> Option<String> {
    let counts = |image: &GpuImage| has_code(image) && vendor.is_none_or(|it| it == image.vendor);
    if images.iter().any(counts) {
        return None;
    }
    let whose = vendor.map_or_else(String::new, |it| format!(" for {}", it.title()));
    Some(format!("hold no kernel{whose}: {}", instead(images)))
}

/// Warns of an architecture whose code was all compiled from the source paths of an older one.
pub fn older_source_paths(cell: &Cell, images: &[GpuImage]) -> Option<String> {
    cell.archs.iter().enumerate().find_map(|(position, arch)| {
        let proofs = images.iter().filter(|image| proves(image, cell, position));
        let sources: Option<BTreeSet<&String>> = proofs.map(|image| image.source_arch.as_ref()).collect();
        let sources = sources.filter(|sources| !sources.is_empty())?;
        Some(format!(
            "its {arch} code was compiled as for {}, so what `__CUDA_ARCH__` keeps for {arch} was left out; \
             give `-gencode` the same number in `arch=` as in `code=`",
            some_of(sources)
        ))
    })
}

/// Whether the image shows that the cell's architecture at `position` was built.
fn proves(image: &GpuImage, cell: &Cell, position: usize) -> bool {
    let is_ptx_only = cell
        .arch_facts
        .get(position)
        .is_some_and(|facts| facts.ptx_only);
    let is_wanted_form =
        image.kind == ImageKind::Machine || (image.kind == ImageKind::Ptx && is_ptx_only);
    Some(image.vendor) == cell.vendor
        && is_wanted_form
        && has_code(image)
        && catalog::is_build_for(image.vendor, &cell.archs[position], &image.arch)
}

/// A link step adds an image with no kernel for whatever it is told to target. Intel's kernels are not listed.
fn has_code(image: &GpuImage) -> bool {
    !image.kernels.is_empty() || (image.vendor == Vendor::Intel && image.kind == ImageKind::Machine)
}

/// What the images do hold.
fn instead(images: &[GpuImage]) -> String {
    let with_code: BTreeSet<&str> = images
        .iter()
        .filter(|image| image.kind == ImageKind::Machine && has_code(image))
        .map(|image| image.arch.as_str())
        .collect();
    let describe = |image: &GpuImage| {
        let arch = &image.arch;
        match image.kind {
            ImageKind::Machine if with_code.contains(arch.as_str()) => (0, arch.clone()),
            ImageKind::Ptx if has_code(image) => (1, format!("PTX for {arch}")),
            ImageKind::LtoIr | ImageKind::Bitcode => {
                (2, format!("code for {arch} that is not yet linked"))
            }
            ImageKind::Spirv => (2, "SPIR-V, which names no GPU".to_owned()),
            ImageKind::Elsewhere => (2, "a reference to code in other files".to_owned()),
            ImageKind::Other => (2, format!("code for {arch} in an unknown form")),
            ImageKind::Machine | ImageKind::Ptx => (3, format!("an empty image for {arch}")),
        }
    };
    let held: BTreeSet<(u8, String)> = images.iter().map(describe).collect();
    if held.is_empty() {
        "they hold no GPU code at all".to_owned()
    } else {
        format!(
            "they hold {}",
            some_of(held.into_iter().map(|(_, words)| words))
        )
    }
}

fn advice(vendor: Vendor, archs: usize) -> &'static str {
    match (vendor, archs) {
        (Vendor::Nvidia, 1) => {
            "pass the architecture on, with `-DCMAKE_CUDA_ARCHITECTURES=\"$CUDAARCHS\"` or `nvcc -arch=$WEFT_ARCH`"
        }
        (Vendor::Nvidia, _) => {
            "pass the architectures on, with `-DCMAKE_CUDA_ARCHITECTURES=\"$CUDAARCHS\"` or a `-gencode` for each in $WEFT_ARCH"
        }
        (Vendor::Amd, 1) => {
            "pass the architecture on, with `-DCMAKE_HIP_ARCHITECTURES=\"$GPU_TARGETS\"` or `hipcc --offload-arch=$WEFT_ARCH`"
        }
        (Vendor::Amd, _) => {
            "pass the architectures on, with `-DCMAKE_HIP_ARCHITECTURES=\"$GPU_TARGETS\"` or an `--offload-arch` for each in $WEFT_ARCH"
        }
        (Vendor::Intel, _) => {
            "compile ahead of time, with `-fsycl-targets=intel_gpu_ARCH` for each architecture in $WEFT_ARCH"
        }
        (Vendor::Apple, _) => "Weft cannot read Metal's kernels, so write `binaries: []`",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kernels::Kernel;

    fn cell(archs: &[&str]) -> Cell {
        let vendor = archs.first().map(|arch| catalog::parse(arch).unwrap().0);
        let cell = json!({"id": "build", "job": "build", "required": true, "why": "", "needs": [], "vendor": vendor, "archs": archs});
        serde_json::from_value(cell).unwrap()
    }

    fn image(arch: &str, kind: ImageKind, kernels: usize) -> GpuImage {
        GpuImage {
            file: "k".to_owned(),
            vendor: catalog::parse(arch).unwrap().0,
            arch: arch.to_owned(),
            kind,
            bytes: 1,
            source_arch: None,
            data: None,
            kernels: vec![Kernel::default(); kernels],
        }
    }

    #[test]
    fn code_proves_its_own_chip_and_its_family_and_no_later_chip() {
        for (arch, built, is_proved) in [
            ("sm_90", "sm_90", true),
            ("sm_90", "sm_90a", true),
            ("sm_90a", "sm_90", false),
            ("sm_86", "sm_80", false),
            ("sm_103", "sm_100f", true),
            ("sm_103", "sm_100", false),
            ("sm_100", "sm_103f", false),
            ("sm_100f", "sm_100a", false),
            ("sm_120", "sm_100f", false),
            ("sm_110", "sm_101", true),
            ("gfx90a", "gfx90a:xnack+", true),
            ("gfx90a:xnack+", "gfx90a", true),
            ("gfx90a:xnack+", "gfx90a:sramecc-:xnack+", true),
            ("gfx90a:xnack+", "gfx90a:xnack-", false),
            ("gfx1100", "gfx11-generic", true),
            ("gfx11-generic", "gfx1100", false),
            ("gfx90a", "gfx9-generic", false),
            ("gfx942", "sm_90", false),
        ] {
            let lack = shortfall(&cell(&[arch]), &[image(built, ImageKind::Machine, 1)]);
            assert_eq!(lack.is_none(), is_proved, "{built} for {arch}: {lack:?}");
        }
    }

    #[test]
    fn an_empty_image_ptx_and_unlinked_code_prove_nothing() {
        let images = [
            image("sm_90", ImageKind::Machine, 0),
            image("sm_90", ImageKind::Ptx, 1),
            image("sm_80", ImageKind::Machine, 1),
        ];
        let lack = shortfall(&cell(&["sm_80", "sm_90"]), &images).unwrap();
        assert!(
            lack.starts_with("hold no kernel for sm_90: they hold sm_80, PTX for sm_90, an empty image for sm_90; pass"),
            "{lack}"
        );
        assert!(
            shortfall(
                &cell(&["gfx90a"]),
                &[image("gfx90a", ImageKind::Bitcode, 0)]
            )
            .is_some()
        );
    }

    #[test]
    fn ptx_is_enough_where_only_ptx_is_asked_for() {
        let mut cell = cell(&["sm_90"]);
        cell.arch_facts = vec![weft_pipelines::ArchFacts {
            ptx_only: true,
            ..Default::default()
        }];
        assert_eq!(shortfall(&cell, &[image("sm_90", ImageKind::Ptx, 1)]), None);
        assert!(shortfall(&cell, &[image("sm_80", ImageKind::Ptx, 1)]).is_some());
    }

    #[test]
    fn a_cell_with_no_architecture_needs_some_kernel() {
        assert_eq!(
            shortfall(&cell(&[]), &[image("gfx90a", ImageKind::Machine, 1)]),
            None
        );
        assert_eq!(
            shortfall(&cell(&[]), &[]).unwrap(),
            "hold no kernel: they hold no GPU code at all"
        );
    }

    #[test]
    fn a_cell_with_only_a_vendor_needs_a_kernel_of_that_vendor() {
        let mut cell = cell(&[]);
        cell.vendor = Some(Vendor::Amd);
        let lack = |arch| shortfall(&cell, &[image(arch, ImageKind::Machine, 1)]);
        assert_eq!(lack("gfx90a"), None);
        assert_eq!(
            lack("sm_90").unwrap(),
            "hold no kernel for AMD: they hold sm_90"
        );
        assert_eq!(
            shortfall(&cell, &[]).unwrap(),
            "hold no kernel for AMD: they hold no GPU code at all"
        );
    }

    #[test]
    fn code_from_older_source_paths_is_pointed_out_unless_newer_code_is_there_too() {
        let own = image("sm_90", ImageKind::Machine, 1);
        let older = GpuImage {
            source_arch: Some("sm_75".to_owned()),
            ..own.clone()
        };
        let cell = cell(&["sm_90"]);
        assert!(
            older_source_paths(&cell, std::slice::from_ref(&older))
                .unwrap()
                .contains("as for sm_75")
        );
        assert_eq!(older_source_paths(&cell, &[older, own]), None);
    }
}
