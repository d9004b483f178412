//! What builds call their GPU back ends.

use crate::Vendor;

/// Back ends that the catalog lacks, as options spell them and as people do.
pub(super) const UNCATALOGUED: [(&str, &str); 6] = [
    ("VULKAN", "Vulkan"),
    ("METAL", "Metal"),
    ("MUSA", "MUSA"),
    ("OPENCL", "OpenCL"),
    ("WEBGPU", "WebGPU"),
    ("CANN", "CANN"),
];

/// Compiles its kernels when a model is loaded, so a build that uses it holds none.
pub(super) const MIGRAPHX: &str = "MIGRAPHX";

/// What builds call a vendor's back end, the likeliest first.
pub(super) fn names(vendor: Vendor) -> &'static [&'static str] {
    match vendor {
        Vendor::Nvidia => &["CUDA"],
        Vendor::Amd => &["HIP", "ROCM", MIGRAPHX],
        Vendor::Intel => &["SYCL", "XPU"],
        Vendor::Apple => &["METAL"],
    }
}

/// Whether a value such as `rocm` stands for the vendor's back end.
pub(super) fn is_named(vendor: Vendor, value: &str) -> bool {
    names(vendor)
        .iter()
        .any(|it| it.eq_ignore_ascii_case(value))
}

/// Which of `backends` a setting such as `K_USE_CUDA` turns on.
pub(super) fn switched_by(setting: &str, backends: &[&str]) -> Option<usize> {
    let upper = setting.to_ascii_uppercase();
    let mut words = upper
        .rsplit('_')
        .skip_while(|word| matches!(*word, "ENABLE" | "ENABLED" | "SUPPORT"));
    let last = words.next()?;
    let backend = backends.iter().position(|backend| *backend == last)?;
    let is_negative = words.any(|word| matches!(word, "NO" | "DISABLE" | "WITHOUT" | "SKIP"));
    (!is_negative).then_some(backend)
}
