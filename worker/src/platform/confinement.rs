//! What the executor says to a sandbox, whether or not this system has one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::detect::Device;

/// Makes this program the helper that enters the sandbox.
pub(crate) const FLAG: &str = "--sandbox-job";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub(crate) enum Method {
    #[strum(to_string = "namespaces")]
    Namespaces,
    Landlock,
}

/// What one job needs to reach.
pub(crate) struct Needs {
    /// An empty folder for the sandbox's own use.
    pub scratch: PathBuf,
    /// Holds the scripts, and is written to when they start.
    pub control: PathBuf,
    pub read: Vec<PathBuf>,
    pub gpus: Vec<Device>,
    /// The device files of all the machine's AMD GPUs.
    pub amd_nodes: Vec<PathBuf>,
}
