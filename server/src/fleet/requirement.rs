//! What a cell asks of a runner.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use weft_pipelines::text::gibibytes;
use weft_pipelines::{Cell, Cpu, Os, Resources, TextPart, Vendor, Version, catalog};
use weft_protocol::worker::{ANY_SHM_SIZE, GPU_CELLS_ONLY, protocol_for};
use weft_protocol::{Engine, Gpu, Machine, Toolkit};

use crate::platform::text;

const PROTOCOL_FOR_OUTPUTS: u32 = 1;
/// An older worker cannot read a cell that names this vendor, even one that runs on Linux.
const PROTOCOL_FOR_APPLE: u32 = 2;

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
    #[serde(skip_serializing_if = "is_default")]
    pub protocol: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub cpus: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub memory_mib: u64,
    /// Its image is an artifact, which a cluster's node cannot load.
    #[serde(skip_serializing_if = "is_default")]
    pub loads_image: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gpus {
    pub vendor: Vendor,
    /// For a declared back end, the further vendors whose GPUs will do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other_vendors: Vec<Vendor>,
    /// Empty if any will do.
    pub chip: String,
    /// The further chips that a family target runs on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_chips: Vec<String>,
    pub count: u32,
    pub driver: Option<Version>,
    /// The least that each has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory_mib: u64,
}

/// Cells with equal requirements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Class(pub i64);

/// One thing that a runner must have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Demand<'a> {
    Gpus(&'a Gpus),
    GpuMemory(&'a Gpus),
    Driver(&'a Gpus),
    HealthyGpus(&'a Gpus),
    Tag(&'a str),
    Toolkit(&'a Toolkit),
    Os(&'a str),
    Cpu(Cpu),
    Cpus(u32),
    Memory(u64),
    Containers,
    ContainerOption(&'a str),
    ImageLoading,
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
        let gpus = Gpus::of(cell);
        let names_apple =
            cell.vendor == Some(Vendor::Apple) || spec.gpu_vendors.contains(&Vendor::Apple);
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
            // An older worker would not tell the job which GPU it got.
            protocol: protocol_for(spec)
                .max(u32::from(
                    gpus.as_ref().is_some_and(|gpus| gpus.chip.is_empty()),
                ))
                .max(if names_apple { PROTOCOL_FOR_APPLE } else { 0 }),
            gpus,
            fork,
            cpus: spec.resources.cpus,
            memory_mib: spec.resources.memory_mib,
            loads_image: spec.image.as_ref().is_some_and(|image| image.is_artifact),
        }
    }

    /// One for each of a plan's cells. A job whose outputs are read needs a worker that collects them, even if only a script
    /// file names `$WEFT_OUTPUT`. The cells of a class share theirs, which saves megabytes in a large plan.
    pub(crate) fn of_plan(cells: &[Cell], fork: bool) -> Vec<(Class, Arc<Self>)> {
        let texts = cells.iter().flat_map(|cell| {
            let from_outputs = &cell.spec.from_outputs;
            from_outputs.env.values().chain(&from_outputs.image)
        });
        let read_jobs: BTreeSet<&String> = texts
            .flatten()
            .filter_map(|part| match part {
                TextPart::Output { job, .. } => Some(job),
                TextPart::Text(_) => None,
            })
            .collect();
        let mut shared = HashMap::new();
        let of_cell = |cell: &Cell| {
            let mut requirement = Self::of(cell, fork);
            if read_jobs.contains(&cell.job) {
                requirement.protocol = requirement.protocol.max(PROTOCOL_FOR_OUTPUTS);
            }
            let class = requirement.class();
            let requirement = shared.entry(class).or_insert_with(|| Arc::new(requirement));
            (class, Arc::clone(requirement))
        };
        cells.iter().map(of_cell).collect()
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
                Demand::GpuMemory(gpus),
                Demand::Driver(gpus),
                Demand::HealthyGpus(gpus),
            ]
        });
        gpus.chain(self.tags.iter().map(|tag| Demand::Tag(tag)))
            .chain(self.toolkit.iter().map(Demand::Toolkit))
            .chain([Demand::Os(&self.os)])
            .chain(self.cpu.map(Demand::Cpu))
            .chain((self.cpus > 0).then_some(Demand::Cpus(self.cpus)))
            .chain((self.memory_mib > 0).then_some(Demand::Memory(self.memory_mib)))
            .chain(self.container.iter().map(|_| Demand::Containers))
            .chain(
                self.container
                    .iter()
                    .flatten()
                    .map(|option| Demand::ContainerOption(option)),
            )
            .chain(self.loads_image.then_some(Demand::ImageLoading))
            .chain(self.fork.then_some(Demand::ForkToken))
            .chain((self.fork && self.container.is_none()).then_some(Demand::Sandbox))
            .chain((self.protocol > 0).then_some(Demand::Protocol(self.protocol)))
    }

    /// Why no runner of its system could ever take the cell, if none could.
    pub(crate) fn beyond_its_system(&self) -> Option<String> {
        let os = Os::new(&self.os);
        let (system, is_unconfined) = (os.title(), [Os::WINDOWS, Os::MACOS].contains(&os.as_str()));
        match (self.fork, &self.container) {
            _ if !is_unconfined => None,
            (true, _) => Some(format!(
                "{system} workers have no sandbox, so they take no fork's job; push the change to a branch of this repository, or waive the cell"
            )),
            (false, Some(_)) => Some(format!(
                "{system} workers run no containers; remove the job's `image` there"
            )),
            (false, None) => None,
        }
    }

    /// Whether the machine could take the cell if it were idle. `forks` is the mark on its token.
    pub(crate) fn is_met_by(&self, machine: &Machine, forks: bool) -> bool {
        self.demands()
            .all(|demand| demand.is_met_by(machine, forks))
            && !self.is_refused_by(machine)
    }

    /// Whether the machine keeps its room for cells with GPUs, and this is none. A cell that names a GPU's product in
    /// `runs_on` can run nowhere else, so it is let in.
    pub(crate) fn is_refused_by(&self, machine: &Machine) -> bool {
        self.gpus.is_none()
            && machine.tags.iter().any(|tag| tag == GPU_CELLS_ONLY)
            && (self.tags.iter()).all(|tag| catalog::product_tags(tag).is_empty())
    }

    /// Whether the machine has the CPUs and the memory for the cell, besides those that are `taken`.
    pub(crate) fn has_room_on(&self, machine: &Machine, taken: Resources) -> bool {
        let is_met = |demand: Demand| demand.is_met_by(machine, false);
        (self.cpus == 0 || is_met(Demand::Cpus(self.cpus.saturating_add(taken.cpus))))
            && (self.memory_mib == 0
                || is_met(Demand::Memory(
                    self.memory_mib.saturating_add(taken.memory_mib),
                )))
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
    let is_one_chip = |wanted: Gpus| !wanted.chip.is_empty() && wanted.other_chips.is_empty();
    if Gpus::of(cell).is_none_or(is_one_chip) {
        return Vec::new();
    }
    gpus.iter()
        .map(|gpu| gpu.arch.clone())
        .sorted()
        .dedup()
        .collect()
}

/// Firmware and the kernel keep some memory back, so that a card or a machine sold with 80 GiB reports a little less. What
/// is not known is never enough.
fn is_enough_memory(reported_mib: Option<u64>, wanted_mib: u64) -> bool {
    reported_mib.unwrap_or(0) >= wanted_mib - wanted_mib / 14
}

/// Whether an image's option gives the size of `/dev/shm`, and says nothing else.
fn is_shm_size(option: &str) -> bool {
    option.split_once(['=', ' ']).is_some_and(|(name, size)| {
        name == ANY_SHM_SIZE && size.chars().all(|c| c.is_ascii_alphanumeric() || c == '.')
    })
}

fn fits(installed: &Toolkit, wanted: &Toolkit) -> bool {
    installed.vendor == wanted.vendor && installed.version.starts_with(&wanted.version)
}

impl Gpus {
    fn of(cell: &Cell) -> Option<Self> {
        let spec = &cell.spec;
        let mut vendors = cell
            .vendor
            .into_iter()
            .chain(spec.gpu_vendors.iter().copied());
        let vendor = vendors.next().filter(|_| spec.gpus > 0)?;
        let arch = cell.archs.first().filter(|_| cell.vendor.is_some());
        let toolkit = cell.toolkit.as_ref().filter(|_| cell.vendor.is_some());
        Some(Self {
            vendor,
            other_vendors: vendors.collect(),
            chip: arch
                .map(|arch| catalog::chip(vendor, arch))
                .unwrap_or_default(),
            other_chips: arch
                .map(|arch| catalog::other_chips(vendor, arch))
                .unwrap_or_default(),
            count: spec.gpus,
            driver: toolkit.and_then(|toolkit| catalog::min_driver(vendor, toolkit)),
            memory_mib: spec.resources.gpu_memory_mib,
        })
    }

    fn is_chip(&self, gpu: &Gpu) -> bool {
        let is_vendor = gpu.vendor == self.vendor || self.other_vendors.contains(&gpu.vendor);
        is_vendor
            // NCCL does not work between MIG slices.
            && (self.count == 1 || !gpu.is_slice())
            && (self.chip.is_empty()
                || gpu.arch == self.chip
                || self.other_chips.contains(&gpu.arch))
    }

    fn has_memory(&self, gpu: &Gpu) -> bool {
        self.is_chip(gpu) && is_enough_memory(gpu.memory_mib, self.memory_mib)
    }

    fn has_driver(&self, gpu: &Gpu) -> bool {
        self.has_memory(gpu)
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
            Self::GpuMemory(gpus) => gpus.enough(machine, |gpu| gpus.has_memory(gpu)),
            Self::Cpus(least) => machine.cpus.is_some_and(|cpus| cpus >= least),
            Self::Memory(mib) => is_enough_memory(machine.memory_mib, mib),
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
            Self::ContainerOption(option) => machine.image_options.iter().any(|allowed| {
                allowed == option
                    || machine.engine == Engine::Kubernetes
                        && allowed == ANY_SHM_SIZE
                        && is_shm_size(option)
            }),
            Self::ImageLoading => machine.engine != Engine::Kubernetes,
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
            let vendors = [gpus.vendor]
                .into_iter()
                .chain(gpus.other_vendors.iter().copied());
            let kind = match gpus.chip.as_str() {
                "" => vendors.map(Vendor::title).join(" or "),
                chip => chip.to_owned(),
            };
            let wanted = text::count(gpus.count as usize, &format!("{adjective}{kind} GPU"));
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
            Self::GpuMemory(gpus) => {
                write!(f, "{} of memory on each GPU", gibibytes(gpus.memory_mib))
            }
            Self::Cpus(least) => f.write_str(&text::count(*least as usize, "CPU")),
            Self::Memory(mib) => write!(f, "{} of memory", gibibytes(*mib)),
            Self::Tag(tag) => write!(f, "the tag `{tag}`"),
            Self::Toolkit(toolkit) => {
                write!(f, "{} {}", toolkit.vendor.toolkit_title(), toolkit.version)
            }
            Self::Os(os) => write!(f, "the OS {os}"),
            Self::Cpu(cpu) => write!(f, "an {cpu} CPU"),
            Self::Containers => f.write_str("a container engine"),
            Self::ContainerOption(option) => {
                write!(
                    f,
                    "the image option `{option}`, which `weft worker --allow-image-option` permits"
                )
            }
            Self::Protocol(_) => {
                f.write_str("a worker that is new enough for this job's keys; upgrade `weft` there")
            }
            Self::ImageLoading => {
                f.write_str("a way to load an image from an artifact, which Kubernetes lacks")
            }
            Self::ForkToken => f.write_str("a token marked for forks"),
            Self::Sandbox => f.write_str("a sandbox for a fork's code"),
        }
    }
}
