//! The shape of the catalog's data files.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Vendor, Version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub(super) architectures: Vec<Architecture>,
    #[serde(default)]
    pub(super) capabilities: Vec<Capability>,
    #[serde(default)]
    pub(super) toolkits: Vec<Toolkit>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Architecture {
    /// Set from the file that holds the entry.
    #[serde(skip_deserializing, default = "first_vendor")]
    pub vendor: Vendor,
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub formerly: Option<FormerName>,
    /// Its own family first, then other names and wider groups.
    #[serde(default)]
    pub families: Vec<String>,
    /// For a generic target, the chips that run its code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    #[serde(default)]
    pub products: Vec<String>,
    /// The first and last toolkits whose compiler accepts it.
    pub first: Option<Version>,
    pub last: Option<Version>,
    pub official: Option<Official>,
    #[serde(default)]
    pub suffixes: BTreeMap<String, Suffix>,
    #[serde(default)]
    pub has: Vec<String>,
    /// Capabilities that need a later PTX version here than elsewhere.
    #[serde(default)]
    pub later_ptx: BTreeMap<String, Version>,
    pub ip_version: Option<Version>,
    #[serde(default)]
    pub pci_ids: Vec<u16>,
}

/// What toolkits up to `last` call the chip.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FormerName {
    pub name: String,
    pub last: Version,
}

/// The toolkits in which the vendor officially supports an architecture.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Official {
    pub from: Option<Version>,
    /// Unsupported up to this release; what came later is not established.
    pub after: Option<Version>,
    pub until: Option<Version>,
    #[serde(default)]
    pub unverified: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Suffix {
    pub first: Version,
    #[serde(default)]
    pub has: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Capability {
    pub name: String,
    pub about: String,
    /// Every architecture of this number or higher has it.
    pub sm: Option<u32>,
    pub ptx: Option<Version>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Toolkit {
    pub version: Version,
    pub ptx: Option<Version>,
    /// The driver that can compile this toolkit's PTX.
    pub driver: Option<Version>,
    /// An older driver that still runs its binaries.
    pub cubin_driver: Option<Version>,
}

impl Official {
    pub(crate) fn includes(&self, toolkit: &Version) -> bool {
        self.from
            .as_ref()
            .is_none_or(|from| from.cmp_written(toolkit).is_le())
            && self
                .after
                .as_ref()
                .is_none_or(|after| toolkit.cmp_written(after).is_gt())
            && self
                .until
                .as_ref()
                .is_none_or(|until| toolkit.cmp_written(until).is_le())
    }
}

impl std::fmt::Display for Official {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let bounds = [
            ("from", &self.from),
            ("not up to", &self.after),
            ("up to", &self.until),
        ];
        let mut bounds = bounds
            .iter()
            .filter_map(|(word, version)| Some(format!("{word} {}", version.as_ref()?)));
        write!(
            f,
            "{}{}",
            bounds.join(" "),
            if self.unverified { ", unverified" } else { "" }
        )
    }
}

fn first_vendor() -> Vendor {
    Vendor::Nvidia
}

pub(super) fn of(vendor: Vendor) -> &'static File {
    static FILES: LazyLock<[File; Vendor::ALL.len()]> = LazyLock::new(|| Vendor::ALL.map(load));
    &FILES[vendor as usize]
}

fn load(vendor: Vendor) -> File {
    let text = match vendor {
        Vendor::Nvidia => include_str!("../../catalog/nvidia.yml"),
        Vendor::Amd => include_str!("../../catalog/amd.yml"),
        Vendor::Intel => include_str!("../../catalog/intel.yml"),
        Vendor::Apple => include_str!("../../catalog/apple.yml"),
    };
    let mut file: File =
        serde_yaml::from_str(text).expect("the built-in catalog is valid, as every test shows");
    for entry in &mut file.architectures {
        entry.vendor = vendor;
    }
    file
}
