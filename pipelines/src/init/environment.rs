//! The settings of a project's own by which its build picks a vendor and an architecture.

use std::collections::HashSet;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::bytes::Regex;

use super::project::Project;
use super::source::Source;
use super::{Survey, backend};
use crate::Vendor;
use crate::change::content::pattern;
use crate::change::paths::{among, file_name};

/// A variable that Python or CMake takes from the environment.
static READ: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"env [\w.]{0,20} [(\[] \s* ["'] ( [A-Z] \w* ) ["'] | \b ENV \{ ( [A-Z] \w* ) \}"#)
});
/// A variable that a Makefile tests, or lets the environment set.
static READ_BY_MAKE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ \s* (?: ifdef \s+ | ifeq \s* \( \s* \$ [({] ) ( [A-Z] \w* ) | ^ ( [A-Z] \w* ) \s* \? =",
    )
});
static SWITCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?: ^ | _ ) (?: USE | WITH | ENABLE | BUILD | FORCE ) _"));
static COMPARED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b ( \w* (?: DEVICE | BACKEND | TARGET | VARIANT | PLATFORM ) ) (?: ["'] [^()\n]{0,20} [)\]] )? \s* == \s* ["'] (\w+) ["']"#,
    )
});
static OF_ARCHITECTURES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) (?: (?: CUDA | GPU | HIP | ROCM | SYCL ) _ (?: DEVICE_ )? (?: ARCH (?: S | ITECTURES? | _LIST )? | TARGETS )
             | AMDGPU_TARGET | COMPUTE_CAP (?: S | ABILITY | ABILITIES )? | GENERATE_CODE | GENCODE ) $",
    )
});
/// A script that sets a variable to an architecture, which shows the form that it takes.
static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b (?: export | ENV ) [\ \t]+ ( [A-Z] \w* ) = ["']? ( gfx | arch=compute_ | sm_ ) \d"#,
    )
});
/// Every cell sets these, or the drafted script does.
const GIVEN_ARCHITECTURES: &str = "amdgpu_targets cmake_cuda_architectures cmake_hip_architectures gpu_targets pytorch_rocm_arch torch_cuda_arch_list";

pub(super) struct Environment<'a> {
    survey: &'a Survey,
    project: &'a Project<'a>,
    /// Each variable that the build reads, and the first file that does.
    read: IndexMap<&'a str, &'a Source>,
}

/// A setting for architectures that no cell sets by itself.
pub(super) struct OwnList<'a> {
    pub(super) name: &'a str,
    pub(super) file: &'a str,
    /// A CMake cache entry, not a variable of the environment.
    pub(super) is_cached: bool,
    /// None if its name does not tell.
    pub(super) vendor: Option<Vendor>,
    /// The cell's architecture in the form that it takes, if that is known.
    pub(super) value: Option<&'static str>,
}

impl<'a> Environment<'a> {
    pub(super) fn of(survey: &'a Survey, project: &'a Project<'a>) -> Self {
        let mut read = IndexMap::new();
        for file in project.files.iter().copied() {
            let is_make = file_name(&file.path).ends_with("akefile") || file.path.ends_with(".mk");
            let reading = if is_make { &READ_BY_MAKE } else { &READ };
            for found in reading.captures_iter(&file.code) {
                let name = found.get(1).or(found.get(2));
                if let Some(name) = name.and_then(|name| str::from_utf8(name.as_bytes()).ok()) {
                    read.entry(name).or_insert(file);
                }
            }
        }
        Self {
            survey,
            project,
            read,
        }
    }

    /// The variable that picks a vendor's back end: `K_USE_HIP=1`, or `K_DEVICE=rocm`.
    pub(super) fn selection(&self, vendor: Vendor) -> Option<String> {
        let switches = self
            .read
            .keys()
            .filter(|name| SWITCH.is_match(name.as_bytes()));
        let switch = switches
            .filter_map(|name| Some((backend::switched_by(name, backend::names(vendor))?, name)))
            .min_by_key(|(backend, _)| *backend);
        let choice = || {
            let files = self.project.files.iter();
            files
                .flat_map(|file| COMPARED.captures_iter(&file.code))
                .find_map(|found| {
                    let [name, value] = found.extract().1.map(String::from_utf8_lossy);
                    (self.read.contains_key(&*name) && backend::is_named(vendor, &value))
                        .then(|| format!("{name}={value}"))
                })
        };
        switch.map(|(_, name)| format!("{name}=1")).or_else(choice)
    }

    /// Whether the build reads a variable by which every cell of the vendor names its architecture.
    pub(super) fn reads_architecture(&self, vendor: Vendor) -> bool {
        let given: &[&str] = match vendor {
            Vendor::Nvidia => &["CUDAARCHS", "TORCH_CUDA_ARCH_LIST"],
            Vendor::Amd => &["GPU_TARGETS", "AMDGPU_TARGETS", "PYTORCH_ROCM_ARCH"],
            Vendor::Intel | Vendor::Apple => &[],
        };
        given
            .iter()
            .chain(&["WEFT_ARCH"])
            .any(|name| self.read.contains_key(name))
    }

    pub(super) fn own_lists(&self) -> Vec<OwnList<'a>> {
        let examples = self.examples();
        let cached = self.project.files.iter().flat_map(|file| {
            let entries = file
                .commands
                .iter()
                .filter(|it| it.name == "set" && it.has("CACHE"));
            entries.map(|command| (command.first(), *file, true))
        });
        let read = self.read.iter().map(|(name, file)| (*name, *file, false));
        // AMD's compiler reads a variable itself, so only the project's scripts show that it is needed.
        let for_hipcc = examples.get_key_value("HCC_AMDGPU_TARGET");
        let for_hipcc = for_hipcc.map(|(name, (file, ..))| (*name, *file, false));
        let mut seen = HashSet::new();
        let lists = cached.chain(read).chain(for_hipcc).filter(|(name, ..)| {
            name.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
                && OF_ARCHITECTURES.is_match(name.as_bytes())
                && !among(GIVEN_ARCHITECTURES, name)
                && seen.insert(*name)
        });
        let own = |(name, file, is_cached): (&'a str, &'a Source, bool)| {
            let example = examples.get(name);
            let vendor = vendor_in(name).or(example.map(|(_, vendor, _)| *vendor));
            // Only NVIDIA's architectures have several spellings.
            let only_form = vendor
                .filter(|it| *it != Vendor::Nvidia)
                .map(|_| "$WEFT_ARCH");
            let value = example.map(|(.., value)| *value).or(only_form);
            OwnList {
                name,
                file: &file.path,
                is_cached,
                vendor,
                value,
            }
        };
        lists.map(own).collect()
    }

    /// The variables that the project's scripts set to an architecture, each with its file, vendor and form.
    fn examples(&self) -> IndexMap<&'a str, (&'a Source, Vendor, &'static str)> {
        let mut examples = IndexMap::new();
        for file in &self.survey.sources {
            for found in EXAMPLE.captures_iter(&file.text) {
                let [name, start] = found.extract().1;
                let (vendor, value) = match start {
                    b"gfx" => (Vendor::Amd, "$WEFT_ARCH"),
                    b"sm_" => (Vendor::Nvidia, "$WEFT_ARCH"),
                    _ => (
                        Vendor::Nvidia,
                        "arch=compute_${WEFT_ARCH#sm_},code=$WEFT_ARCH",
                    ),
                };
                if let Ok(name) = str::from_utf8(name) {
                    examples.entry(name).or_insert((file, vendor, value));
                }
            }
        }
        examples
    }
}

fn vendor_in(name: &str) -> Option<Vendor> {
    name.to_ascii_uppercase()
        .rsplit('_')
        .find_map(|word| match word {
            "CUDA" | "NVCC" | "GENCODE" | "COMPUTE" => Some(Vendor::Nvidia),
            "HIP" | "ROCM" | "AMDGPU" => Some(Vendor::Amd),
            "SYCL" => Some(Vendor::Intel),
            _ => None,
        })
}
