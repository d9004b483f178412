//! A worker's settings.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use secrecy::SecretString;
use weft_pipelines::{Vendor, catalog};

use crate::{InstalledToolkit, platform, size};

#[derive(Clone, Debug)]
pub struct Config {
    pub url: String,
    pub token: SecretString,
    pub name: String,
    pub data_dir: PathBuf,
    /// Jobs at once; by default one for each GPU, and at least one.
    pub slots: Option<u32>,
    pub tags: Vec<String>,
    pub host: HostConfig,
}

impl Config {
    pub fn new(url: &str, token: SecretString, name: &str, data_dir: impl Into<PathBuf>) -> Self {
        let (url, name, data_dir) = (url.to_owned(), name.to_owned(), data_dir.into());
        Self {
            url,
            token,
            name,
            data_dir,
            slots: None,
            tags: Vec::new(),
            host: HostConfig::default(),
        }
    }
}

/// How this machine runs jobs.
#[derive(Clone, Debug)]
pub struct HostConfig {
    /// Any of these, or of `toolkits`, turns off the detection of both.
    pub gpus: Vec<DeclaredGpu>,
    pub toolkits: Vec<DeclaredToolkit>,
    /// What it offers in place of what is detected.
    pub cpus: Option<u32>,
    pub memory_mib: Option<u64>,
    pub containers: ContainerChoice,
    /// The container options that a job may ask for.
    pub image_options: Vec<String>,
    pub sandbox: SandboxChoice,
    /// What a sandboxed job may read beside the system's folders.
    pub sandbox_read: Vec<PathBuf>,
    /// Files that no sandboxed job may read, wherever they are.
    pub private_files: Vec<PathBuf>,
    /// Globs of the worker's variables that jobs inherit, beside the usual few.
    pub pass_env: Vec<String>,
    /// Jobs whose builds should repeat see their workspace at the fixed path, where this machine can show it there.
    pub fixed_path: bool,
    pub max_log: u64,
    pub max_cache: u64,
    /// With less disk than this the worker takes no jobs; by default 1 GiB, or 5% of a smaller disk.
    pub min_free: Option<u64>,
    pub probe_every: Duration,
    /// Other programs may use the GPUs too, so memory in use between jobs is no reason for a quarantine.
    pub shared_gpus: bool,
    /// Jobs on the host know their NVIDIA cards by number and not by UUID, where that is safe.
    pub gpus_by_number: bool,
    /// The folder that holds the `sys`, `dev`, `etc`, `usr` and `opt` in which hardware and toolkits are looked for.
    pub system_root: PathBuf,
    /// A program that calls [`crate::serve_if_helper`].
    pub program: PathBuf,
}

impl Default for HostConfig {
    fn default() -> Self {
        Self {
            gpus: Vec::new(),
            toolkits: Vec::new(),
            cpus: None,
            memory_mib: None,
            containers: ContainerChoice::Auto,
            image_options: Vec::new(),
            sandbox: SandboxChoice::Auto,
            sandbox_read: Vec::new(),
            private_files: Vec::new(),
            pass_env: Vec::new(),
            fixed_path: true,
            max_log: 256 << 20,
            max_cache: 20 << 30,
            min_free: None,
            probe_every: Duration::from_secs(30),
            shared_gpus: false,
            gpus_by_number: false,
            system_root: "/".into(),
            program: platform::own_program(),
        }
    }
}

impl HostConfig {
    /// Turns off what this system lacks, and fails if that was asked for by name.
    pub(crate) fn for_this_system(mut self) -> anyhow::Result<Self> {
        if platform::has_linux_features() {
            return Ok(self);
        }
        // Docker on Windows or macOS runs Linux, where a pass would say nothing of this system.
        anyhow::ensure!(
            matches!(
                self.containers,
                ContainerChoice::Auto | ContainerChoice::None
            ),
            "only a Linux worker runs containers; leave out --containers"
        );
        anyhow::ensure!(
            matches!(self.sandbox, SandboxChoice::Auto | SandboxChoice::None),
            "only a Linux worker has a sandbox; leave out --sandbox"
        );
        (self.containers, self.sandbox) = (ContainerChoice::None, SandboxChoice::None);
        self.fixed_path = false;
        Ok(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ContainerChoice {
    Auto,
    Docker,
    Podman,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum SandboxChoice {
    Auto,
    Namespaces,
    Landlock,
    None,
}

/// An architecture in any spelling, such as `sm_90` or `gfx942`, and perhaps its memory: `sm_90:80GiB`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredGpu {
    pub(crate) vendor: Vendor,
    pub(crate) arch: String,
    pub(crate) memory_mib: Option<u64>,
}

impl FromStr for DeclaredGpu {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // AMD's features follow a colon too, and start with a letter.
        let (text, memory_mib) = match text.trim().rsplit_once(':') {
            Some((arch, memory)) if memory.starts_with(|c: char| c.is_ascii_digit()) => {
                (arch, Some(size::mebibytes(memory)?))
            }
            _ => (text.trim(), None),
        };
        if let Some((vendor, arch)) = catalog::parse(text) {
            return Ok(Self {
                vendor,
                arch: catalog::chip(vendor, &arch),
                memory_mib,
            });
        }
        Err(match catalog::find_product(text) {
            Some((tag, arch)) => format!(
                "`{text}` is a product; write --gpu {} --tag {tag}",
                arch.name
            ),
            None => format!(
                "`{text}` is not an architecture such as sm_90, gfx942 or pvc; `weft catalog` lists them"
            ),
        })
    }
}

/// `cuda=12.8`, or `cuda=12.8:/opt/cuda` with the folder that holds its `bin`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredToolkit(pub(crate) InstalledToolkit);

impl FromStr for DeclaredToolkit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = text
            .trim()
            .split_once('=')
            .and_then(|(name, rest)| Some((Vendor::from_toolkit_name(name)?, rest)));
        let (vendor, rest) =
            named.ok_or("write a toolkit as cuda=12.8, rocm=6.4, oneapi=2025.1 or xcode=16.2, with :FOLDER after it if need be")?;
        let (version, folder) = rest.split_once(':').unwrap_or((rest, ""));
        let mut root = std::path::absolute(folder).ok();
        if let Some(root) = root.as_mut().filter(|root| root.ends_with("bin")) {
            root.pop();
        }
        Ok(Self(InstalledToolkit {
            vendor,
            version: version.parse().map_err(|error| format!("{error}"))?,
            root,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_is_declared_by_its_chip_and_a_product_is_pointed_to_it() {
        assert_eq!("9.0a".parse::<DeclaredGpu>().unwrap().arch, "sm_90");
        assert_eq!(
            "GFX90A:xnack+".parse::<DeclaredGpu>().unwrap().arch,
            "gfx90a"
        );
        assert_eq!(
            "h100".parse::<DeclaredGpu>().unwrap_err(),
            "`h100` is a product; write --gpu sm_90 --tag h100"
        );
    }

    #[test]
    fn a_gpu_may_be_declared_with_its_memory() {
        let memory = |text: &str| text.parse::<DeclaredGpu>().map(|gpu| gpu.memory_mib);
        assert_eq!(memory("sm_90:80GiB"), Ok(Some(81_920)));
        assert_eq!(memory("gfx90a:xnack+:64g"), Ok(Some(65_536)));
        assert_eq!(memory("gfx90a:xnack+"), Ok(None));
        assert!(memory("sm_90:80").unwrap_err().contains("with its unit"));
    }

    #[test]
    fn a_toolkit_may_name_its_folder_or_its_bin() {
        let root = |text: &str| text.parse::<DeclaredToolkit>().unwrap().0.root;
        assert_eq!(root("cuda=12.8"), None);
        assert_eq!(root("cuda=12.8:/opt/cuda"), Some("/opt/cuda".into()));
        assert_eq!(root("ROCm=6.4:/opt/rocm/bin/"), Some("/opt/rocm".into()));
        for bad in ["cuda", "metal=1", "cuda=latest"] {
            assert!(bad.parse::<DeclaredToolkit>().is_err(), "{bad}");
        }
    }
}
