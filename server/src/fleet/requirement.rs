//! What a cell asks of a runner.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use weft_pipelines::{Cell, Cpu, Vendor, Version, catalog};
use weft_protocol::worker::protocol_for;
use weft_protocol::{Gpu, Machine, Toolkit};

use crate::platform::text;

/// Stored with cells, so a released field must stay readable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Requirement {
    pub os: String,
    pub cpu: Option<Cpu>,
    pub tags: BTreeSet<String>,
    pub toolkit: Option<Toolkit>,
    /// For a job with an image, the options that it passes to the engine.
    pub container: Option<BTreeSet<String>>,
    pub gpus: Option<Gpus>,
    pub fork: bool,
    /// The least [`Machine::protocol`]. It is left out at 0, so that stored classes stay as they are.
    #[serde(skip_serializing_if = "is_zero")]
    pub protocol: u32,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gpus {
    pub vendor: Vendor,
    pub chip: String,
    /// The further chips that a family target runs on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_chips: Vec<String>,
    pub count: u32,
    pub driver: Option<Version>,
}

/// Cells with equal requirements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Class(pub i64);

/// One thing that a runner must have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Demand<'a> {
    Gpus(&'a Gpus),
    Driver(&'a Gpus),
    HealthyGpus(&'a Gpus),
    Tag(&'a str),
    Toolkit(&'a Toolkit),
    Os(&'a str),
    Cpu(Cpu),
    Containers,
    ContainerOption(&'a str),
    ForkToken,
    Sandbox,
    Protocol(u32),
}

impl Requirement {
    pub(crate) fn of(cell: &Cell, fork: bool) -> Self {
        let spec = &cell.spec;
        let toolkit = cell
            .vendor
            .zip(cell.toolkit.clone())
            .map(|(vendor, version)| Toolkit { vendor, version });
        let gpus = match (cell.vendor, cell.archs.first()) {
            (Some(vendor), Some(arch)) if spec.gpus > 0 => Some(Gpus {
                vendor,
                chip: catalog::chip(vendor, arch),
                other_chips: catalog::other_chips(vendor, arch),
                count: spec.gpus,
                driver: cell
                    .toolkit
                    .as_ref()
                    .and_then(|toolkit| catalog::min_driver(vendor, toolkit)),
            }),
            _ => None,
        };
        let brings_toolkit = spec.image.is_some() || spec.own_toolkit;
        Self {
            os: spec.os.to_lowercase(),
            cpu: spec.cpu,
            tags: spec.runs_on.iter().map(|tag| tag.to_lowercase()).collect(),
            toolkit: if brings_toolkit { None } else { toolkit },
            container: spec
                .image
                .as_ref()
                .map(|image| image.options.iter().cloned().collect()),
            gpus,
            fork,
            protocol: protocol_for(spec),
        }
    }

    /// Binds a cell to the CPU that built its artifacts. One that names its own `cpu` takes cross-compiled ones.
    pub(crate) fn built_on(self, cpu: Option<Cpu>) -> Self {
        Self {
            cpu: self.cpu.or(cpu),
            ..self
        }
    }

    pub(crate) fn class(&self) -> Class {
        let digest = Sha256::digest(serde_json::json!(self).to_string());
        Class(
            digest
                .iter()
                .take(8)
                .fold(0, |class, byte| class << 8 | i64::from(*byte)),
        )
    }

    pub(crate) fn demands(&self) -> impl Iterator<Item = Demand<'_>> {
        let gpus = self.gpus.iter().flat_map(|gpus| {
            [
                Demand::Gpus(gpus),
                Demand::Driver(gpus),
                Demand::HealthyGpus(gpus),
            ]
        });
        gpus.chain(self.tags.iter().map(|tag| Demand::Tag(tag)))
            .chain(self.toolkit.iter().map(Demand::Toolkit))
            .chain([Demand::Os(&self.os)])
            .chain(self.cpu.map(Demand::Cpu))
            .chain(self.container.iter().map(|_| Demand::Containers))
            .chain(
                self.container
                    .iter()
                    .flatten()
                    .map(|option| Demand::ContainerOption(option)),
            )
            .chain(self.fork.then_some(Demand::ForkToken))
            .chain((self.fork && self.container.is_none()).then_some(Demand::Sandbox))
            .chain((self.protocol > 0).then_some(Demand::Protocol(self.protocol)))
    }

    /// Whether the machine could take the cell if it were idle. `forks` is the mark on its token.
    pub(crate) fn is_met_by(&self, machine: &Machine, forks: bool) -> bool {
        self.demands()
            .all(|demand| demand.is_met_by(machine, forks))
    }

    /// The version that the machine would give the cell: the newest that fits.
    pub(crate) fn toolkit_on<'a>(&self, machine: &'a Machine) -> Option<&'a Version> {
        let wanted = self.toolkit.as_ref()?;
        machine
            .toolkits
            .iter()
            .filter(|installed| fits(installed, wanted))
            .map(|installed| &installed.version)
            .max()
    }
}

/// The chips of the `gpus` that a cell had, if its architecture does not say by itself which they were.
pub(crate) fn family_members_used(cell: &Cell, gpus: &[Gpu]) -> Vec<String> {
    let target = cell.vendor.zip(cell.archs.first());
    if gpus.is_empty()
        || target.is_none_or(|(vendor, arch)| catalog::other_chips(vendor, arch).is_empty())
    {
        return Vec::new();
    }
    gpus.iter()
        .map(|gpu| gpu.arch.clone())
        .sorted()
        .dedup()
        .collect()
}

fn fits(installed: &Toolkit, wanted: &Toolkit) -> bool {
    installed.vendor == wanted.vendor && installed.version.starts_with(&wanted.version)
}

impl Gpus {
    fn is_chip(&self, gpu: &Gpu) -> bool {
        gpu.vendor == self.vendor && (gpu.arch == self.chip || self.other_chips.contains(&gpu.arch))
    }

    fn has_driver(&self, gpu: &Gpu) -> bool {
        self.is_chip(gpu)
            && gpu
                .driver
                .as_ref()
                .zip(self.driver.as_ref())
                .is_none_or(|(has, min)| has.cmp_written(min).is_ge())
    }

    pub(crate) fn can_use(&self, gpu: &Gpu) -> bool {
        self.has_driver(gpu) && gpu.quarantine.is_none()
    }

    fn enough(&self, machine: &Machine, counts: impl Fn(&Gpu) -> bool) -> bool {
        let count = self.count as usize;
        machine
            .max_gpus_per_job
            .is_none_or(|most| self.count <= most)
            && machine
                .gpus
                .iter()
                .filter(|gpu| counts(gpu))
                .take(count)
                .count()
                == count
    }
}

impl Demand<'_> {
    pub(crate) fn is_met_by(self, machine: &Machine, forks: bool) -> bool {
        match self {
            Self::Gpus(gpus) => gpus.enough(machine, |gpu| gpus.is_chip(gpu)),
            Self::Driver(gpus) => gpus.enough(machine, |gpu| gpus.has_driver(gpu)),
            Self::HealthyGpus(gpus) => gpus.enough(machine, |gpu| gpus.can_use(gpu)),
            Self::Tag(tag) => machine
                .tags
                .iter()
                .any(|own| own.chars().flat_map(char::to_lowercase).eq(tag.chars())),
            Self::Toolkit(wanted) => machine
                .toolkits
                .iter()
                .any(|installed| fits(installed, wanted)),
            Self::Os(os) => machine.os.eq_ignore_ascii_case(os),
            Self::Cpu(cpu) => machine.cpu == cpu,
            Self::Containers => machine.containers,
            Self::ContainerOption(option) => machine
                .image_options
                .iter()
                .any(|allowed| allowed == option),
            Self::ForkToken => forks,
            Self::Sandbox => machine.sandbox,
            Self::Protocol(least) => machine.protocol >= least,
        }
    }
}

/// Completes "no runner has".
impl fmt::Display for Demand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let count = |gpus: &Gpus, adjective| {
            let wanted = text::count(
                gpus.count as usize,
                &format!("{adjective}{} GPU", gpus.chip),
            );
            match gpus.other_chips.as_slice() {
                [] => wanted,
                others => format!("{wanted} (or {})", others.join(", ")),
            }
        };
        match self {
            Self::Gpus(gpus) => f.write_str(&count(gpus, "")),
            Self::HealthyGpus(gpus) => f.write_str(&count(gpus, "healthy ")),
            Self::Driver(gpus) => write!(
                f,
                "driver {} or newer",
                gpus.driver.as_ref().map_or("0", Version::as_str)
            ),
            Self::Tag(tag) => write!(f, "the tag `{tag}`"),
            Self::Toolkit(toolkit) => {
                write!(f, "{} {}", toolkit.vendor.toolkit_title(), toolkit.version)
            }
            Self::Os(os) => write!(f, "the OS {os}"),
            Self::Cpu(cpu) => write!(f, "an {cpu} CPU"),
            Self::Containers => f.write_str("a container engine"),
            Self::ContainerOption(option) => {
                write!(f, "permission to use the image option `{option}`")
            }
            Self::Protocol(_) => {
                f.write_str("a worker that is new enough for this job's keys; upgrade `weft` there")
            }
            Self::ForkToken => f.write_str("a token marked for forks"),
            Self::Sandbox => f.write_str("a sandbox for a fork's code"),
        }
    }
}
