//! The variables that Weft gives every cell. Those that only a run knows are the server's to add.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::{CellId, Vendor, Version};

type Variables = BTreeMap<String, String>;

/// `WEFT_MATRIX_BUILD_TYPE` for `build-type`.
pub(crate) fn axis_variable(axis: &str) -> String {
    let name = axis.chars().map(|c| {
        if c.is_ascii_alphanumeric() {
            c.to_ascii_uppercase()
        } else {
            '_'
        }
    });
    "WEFT_MATRIX_".chars().chain(name).collect()
}

/// `archs` are the names that the toolkit knows them by.
pub(super) fn of_cell(
    job: &str,
    vendor: Option<Vendor>,
    archs: &[String],
    toolkit: Option<&Version>,
    axes: &[(Arc<str>, Arc<str>)],
) -> Variables {
    let mut env: Variables = axes
        .iter()
        .map(|(axis, value)| (axis_variable(axis), value.to_string()))
        .collect();
    let mut set = |name: &str, value: String| env.insert(name.to_owned(), value);
    let list = |spell: fn(&str) -> String| archs.iter().map(|arch| spell(arch)).join(";");
    set("CI", "true".to_owned());
    set("WEFT_JOB", job.to_owned());
    if let Some(vendor) = vendor {
        set("WEFT_VENDOR", vendor.as_str().to_owned());
        set("WEFT_ARCH", archs.join(";"));
    }
    if let Some(toolkit) = toolkit {
        set("WEFT_TOOLKIT", toolkit.as_str().to_owned());
    }
    if vendor == Some(Vendor::Nvidia) {
        set("CUDAARCHS", list(for_cmake));
        set("TORCH_CUDA_ARCH_LIST", list(for_torch));
    } else if vendor == Some(Vendor::Amd) {
        for name in ["GPU_TARGETS", "AMDGPU_TARGETS", "PYTORCH_ROCM_ARCH"] {
            set(name, archs.join(";"));
        }
    }
    env
}

/// A cell that is not split is shard 1 of 1, so that one script serves both.
pub(super) fn identify(env: &mut Variables, id: &CellId, shard: u32, shards: usize) {
    env.insert("WEFT_CELL".to_owned(), id.as_str().to_owned());
    env.insert("WEFT_SHARD".to_owned(), shard.to_string());
    env.insert("WEFT_SHARDS".to_owned(), shards.to_string());
}

/// `90a-real` for `sm_90a`.
fn for_cmake(arch: &str) -> String {
    [arch.trim_start_matches("sm_"), "-real"].concat()
}

/// `9.0a` for `sm_90a`.
fn for_torch(arch: &str) -> String {
    let mut name = arch.trim_start_matches("sm_").to_owned();
    name.insert(name.rfind(|c: char| c.is_ascii_digit()).unwrap_or(0), '.');
    name
}
