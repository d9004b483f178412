//! The hardware and toolkits that a pipeline lists.

use super::{Env, ImageTemplate, Template, WhenId};
use crate::catalog::Arch;
use crate::diagnostic::Mark;
use crate::glob::Globs;
use crate::{Vendor, Version};

/// One key of `targets`.
#[derive(Debug)]
pub(crate) struct VendorTargets {
    pub(crate) platform: Platform,
    pub(crate) archs: Vec<ListedArch>,
    pub(crate) toolkits: Vec<(Mark, Version)>,
    pub(crate) when: Option<WhenId>,
    pub(crate) env: Env,
    pub(crate) image: Option<ImageTemplate>,
    pub(crate) runs_on: Vec<Template>,
}

#[derive(Debug)]
pub(crate) enum Platform {
    Vendor(Vendor),
    Backend(Backend),
}

/// A kind of target that the catalog lacks, and the pipeline declares.
#[derive(Debug)]
pub(crate) struct Backend {
    pub(crate) name: String,
    /// The files that `when: {code: NAME}` stands for.
    pub(crate) code: Globs,
    /// Whose GPUs its cells take.
    pub(crate) gpu_vendors: Vec<Vendor>,
}

impl VendorTargets {
    /// Its key under `targets`.
    pub(crate) fn name(&self) -> &str {
        match &self.platform {
            Platform::Vendor(vendor) => vendor.as_str(),
            Platform::Backend(backend) => &backend.name,
        }
    }

    pub(crate) fn vendor(&self) -> Option<Vendor> {
        match self.platform {
            Platform::Vendor(vendor) => Some(vendor),
            Platform::Backend(_) => None,
        }
    }

    pub(crate) fn backend(&self) -> Option<&Backend> {
        match &self.platform {
            Platform::Vendor(_) => None,
            Platform::Backend(backend) => Some(backend),
        }
    }
}

#[derive(Debug)]
pub(crate) struct ListedArch {
    pub(crate) at: Mark,
    pub(crate) name: String,
    /// None for a back end's.
    pub(crate) arch: Option<Arch>,
    pub(crate) like: Option<Arch>,
    pub(crate) build_only: bool,
    pub(crate) output: CudaOutput,
}

/// What nvcc is to make for an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CudaOutput {
    MachineCode,
    Ptx,
    Both,
}

impl CudaOutput {
    /// Reads CMake's `80-virtual` and PyTorch's `8.0+PTX`.
    pub(crate) fn of(spelling: &str) -> Self {
        match spelling.trim().to_ascii_lowercase() {
            text if text.ends_with("-virtual") => Self::Ptx,
            text if text.ends_with("+ptx") => Self::Both,
            _ => Self::MachineCode,
        }
    }
}
