//! All that differs between systems in this crate: paths as bytes, ending a git that hangs, and how a runner keeps
//! objects.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub(crate) use system::{ObjectStore, ask_to_end, kill, own_process_group, path_from};
