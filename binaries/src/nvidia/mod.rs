//! NVIDIA's formats: fatbins, and the cubins and PTX in them.

mod cubin;
mod fatbin;
mod fingerprint;
mod ptx;

pub(crate) use cubin::cubin;
pub(crate) use fatbin::{FATBIN_MAGIC, fatbins};
pub(crate) use ptx::{ptx, ptx_target};
