//! The variables that Weft gives every cell. Those that only a run knows are the server's to add.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::expand::Unit;
use crate::pipeline::{CudaOutput, VendorTargets};
use crate::{CellId, Vendor, Version};

type Variables = BTreeMap<String, String>;

/// `WEFT_MATRIX_BUILD_TYPE` for `build-type`.
pub(crate) fn axis_variable(axis: &str) -> String {
    format!("WEFT_MATRIX_{}", variable_part(axis))
}

/// `BUILD_TYPE` for `build-type`.
pub(crate) fn variable_part(name: &str) -> String {
    let spell = |c: char| {
        if c.is_ascii_alphanumeric() {
            c.to_ascii_uppercase()
        } else {
            '_'
        }
    };
    name.chars().map(spell).collect()
}

/// The variables of a cell. `archs` have the names that the toolkit knows them by.
pub(super) fn of_cell(
    job: &str,
    listed: Option<&VendorTargets>,
    archs: &[(String, CudaOutput)],
    toolkit: Option<&Version>,
    unit: &Unit,
) -> Variables {
    let mut env: Variables = unit
        .values()
        .map(|(axis, value)| (axis_variable(axis), value.to_string()))
        .collect();
    let mut set = |name: &str, value: String| env.insert(name.to_owned(), value);
    set("CI", "true".to_owned());
    set("WEFT_JOB", job.to_owned());
    if let Some(listed) = listed {
        set("WEFT_VENDOR", listed.name().to_owned());
    }
    if archs.is_empty() {
        return env;
    }
    if let Some(toolkit) = toolkit {
        set("WEFT_TOOLKIT", toolkit.as_str().to_owned());
    }
    env.extend(of_archs(listed.and_then(VendorTargets::vendor), archs));
    env
}

/// `WEFT_ARCH`, and the variables by which the vendor's build tools take architectures.
fn of_archs(vendor: Option<Vendor>, archs: &[(String, CudaOutput)]) -> Variables {
    let list = |spell: fn(&str, CudaOutput) -> String| {
        archs
            .iter()
            .map(|(arch, output)| spell(arch, *output))
            .join(";")
    };
    let names = list(|arch, _| arch.to_owned());
    let mut env = Variables::new();
    let mut set = |name: &str, value: String| env.insert(name.to_owned(), value);
    set("WEFT_ARCH", names.clone());
    if vendor == Some(Vendor::Nvidia) {
        set("CUDAARCHS", list(for_cmake));
        set("TORCH_CUDA_ARCH_LIST", list(for_torch));
    } else if vendor == Some(Vendor::Amd) {
        for name in ["GPU_TARGETS", "AMDGPU_TARGETS", "PYTORCH_ROCM_ARCH"] {
            set(name, names.clone());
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

/// `90a-real` for `sm_90a`. With no ending, CMake makes both machine code and PTX.
fn for_cmake(arch: &str, output: CudaOutput) -> String {
    let ending = match output {
        CudaOutput::MachineCode => "-real",
        CudaOutput::Ptx => "-virtual",
        CudaOutput::Both => "",
    };
    [arch.trim_start_matches("sm_"), ending].concat()
}

/// `9.0a` for `sm_90a`. PyTorch has no word for PTX alone.
fn for_torch(arch: &str, output: CudaOutput) -> String {
    let mut name = arch.trim_start_matches("sm_").to_owned();
    name.insert(name.rfind(|c: char| c.is_ascii_digit()).unwrap_or(0), '.');
    if output != CudaOutput::MachineCode {
        name += "+PTX";
    }
    name
}

/// `WEFT_ARCH` and the build tools' variables for a cell that takes any GPU of its vendor, once it has these chips.
pub fn gpu_variables<'a>(
    vendor: Vendor,
    chips: impl Iterator<Item = &'a str>,
) -> BTreeMap<String, String> {
    let archs = chips
        .map(|chip| (chip.to_owned(), CudaOutput::MachineCode))
        .collect_vec();
    of_archs(Some(vendor), &archs)
}
