//! Works out the options that make a CMake project build its GPU code.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use indexmap::IndexMap;
use itertools::Itertools;
use regex::bytes::Regex;

use super::commands::Command;
use super::project::Project;
use super::source::Source;
use super::{Survey, backend};
use crate::change::content::pattern;
use crate::change::paths::{file_name, in_folder};
use crate::{CodeKind, Vendor};

/// A folder with at least one in so many of the kernels is worth turning on.
const KERNEL_SHARE: usize = 10;
const SHOWCASES: &str = "bench benchmark benchmarks doc docs example examples sample samples";

pub(super) static FOR_THIS_CPU: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"-m (?: arch | cpu ) = native | -xHost"));
/// ROCm's CMake package reads `GPU_TARGETS` for its device target, and its libraries' packages link to that.
static READS_GPU_TARGETS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b (?: AMD )? GPU_TARGETS \b | \b hip::device \b | \b roc::"));

pub(super) struct CMake<'a> {
    survey: &'a Survey,
    project: &'a Project<'a>,
    /// The files that a configure run may come to.
    files: Vec<&'a Source>,
    options: IndexMap<&'a str, Declared<'a>>,
}

struct Declared<'a> {
    file: &'a Source,
    command: &'a Command,
    is_off: bool,
}

impl<'a> CMake<'a> {
    /// None if the project does not run CMake.
    pub(super) fn of(survey: &'a Survey, project: &'a Project<'a>) -> Option<Self> {
        let top = project.own("CMakeLists.txt")?;
        let all = project.files.iter().copied();
        let args = all.clone().flat_map(|file| &file.commands);
        let named: HashSet<&str> = args
            .filter(|command| command.name != "project")
            .flat_map(|command| &command.args)
            .flat_map(|arg| arg.split('/'))
            .collect();
        // A project of its own that no command names is configured apart, with its own options.
        let is_apart = |file: &Source| {
            file.path != top.path
                && file.declares_project()
                && !named.contains(file_name(file.folder().trim_end_matches('/')))
        };
        let files: Vec<&Source> = all.filter(|file| !is_apart(file)).collect();
        let mut options = IndexMap::new();
        for file in files.iter().copied() {
            for command in file.commands.iter().filter(|it| it.name == "option") {
                let is_off = command.args.get(2).is_none_or(|default| {
                    ["OFF", "FALSE", "NO", "0"].contains(&&*default.to_ascii_uppercase())
                });
                let declared = Declared {
                    file,
                    command,
                    is_off,
                };
                if is_name(command.first()) {
                    options.entry(command.first()).or_insert(declared);
                }
            }
        }
        Some(Self {
            survey,
            project,
            files,
            options,
        })
    }

    /// Turns the vendor's back end on and the others off, and passes on the cell's architecture.
    pub(super) fn options(&self, vendor: Vendor) -> Vec<String> {
        let on = |name: &str| format!("-D{name}=ON");
        // Even one that is on by default: a package's own settings may turn it off.
        let any_gpu = self.switch(&["GPU"]).map(on);
        let gates = self.gates(vendor).into_iter().map(on);
        let mut options: Vec<String> = any_gpu.into_iter().chain(gates).collect();
        options.extend(self.selection(vendor));
        let others = Vendor::ON_LINUX
            .into_iter()
            .filter(|other| *other != vendor)
            .filter_map(|other| self.switch(backend::names(other)))
            .filter(|name| !self.is_off(name));
        options.extend(others.map(|name| format!("-D{name}=OFF")));
        options.extend(self.for_any_cpu());
        if vendor == Vendor::Intel || self.is_all_sycl() {
            options.push("-DCMAKE_C_COMPILER=icx -DCMAKE_CXX_COMPILER=icpx".to_owned());
        }
        options.extend(self.architecture(vendor).into_iter().map(str::to_owned));
        options.into_iter().unique().collect()
    }

    /// The standard settings for the cell's architecture, as far as this project reads them.
    pub(super) fn architecture(&self, vendor: Vendor) -> Vec<&'static str> {
        let settings = match vendor {
            Vendor::Nvidia => vec![(
                self.compiles("CUDA"),
                r#"-DCMAKE_CUDA_ARCHITECTURES="$CUDAARCHS""#,
            )],
            Vendor::Amd => vec![
                (
                    self.compiles("HIP"),
                    r#"-DCMAKE_HIP_ARCHITECTURES="$GPU_TARGETS""#,
                ),
                (
                    self.project.says(&READS_GPU_TARGETS),
                    r#"-DGPU_TARGETS="$GPU_TARGETS""#,
                ),
            ],
            Vendor::Intel | Vendor::Apple => Vec::new(),
        };
        let read = settings.into_iter().filter(|(is_read, _)| *is_read);
        read.map(|(_, setting)| setting).collect()
    }

    /// The setting that picks a vendor's back end: `-DUSE_HIP=ON`, or `-DBACKEND=hip`.
    pub(super) fn selection(&self, vendor: Vendor) -> Option<String> {
        let choice = |command: &Command| {
            let [cache, name, _, strings, values @ ..] = &command.args[..] else {
                return None;
            };
            let mut values = values.iter().flat_map(|value| value.split(';'));
            let value = values.find(|value| backend::is_named(vendor, value))?;
            (cache == "CACHE" && strings == "STRINGS" && is_name(name))
                .then(|| format!("-D{name}={value}"))
        };
        self.switch(backend::names(vendor))
            .map(|name| format!("-D{name}=ON"))
            .or_else(|| self.commands().find_map(choice))
    }

    /// The option that turns one of `backends` on, such as `USE_CUDA`.
    pub(super) fn switch(&self, backends: &[&str]) -> Option<&'a str> {
        let switches = self.options.keys().copied();
        let switches =
            switches.filter_map(|name| Some((backend::switched_by(name, backends)?, name)));
        switches
            .min_by_key(|(backend, _)| *backend)
            .map(|(_, name)| name)
    }

    /// Turns off the options that tune for the builder's CPU, since the tests run on another machine.
    pub(super) fn for_any_cpu(&self) -> Vec<String> {
        let around: HashSet<&str> = self
            .tunings()
            .flat_map(|command| &command.needs)
            .map(String::as_str)
            .collect();
        let is_tuning = |name: &str| {
            let upper = name.to_ascii_uppercase();
            let is_likely = ["NATIVE", "HOST", "MARCH"]
                .iter()
                .any(|word| upper.contains(word));
            upper.ends_with("_NATIVE") || (is_likely && around.contains(name))
        };
        if self.tunings().next().is_none() {
            return Vec::new();
        }
        let names = self
            .options
            .keys()
            .filter(|name| !self.is_off(name) && is_tuning(name));
        names.map(|name| format!("-D{name}=OFF")).collect()
    }

    /// Whether the top file tunes for the builder's CPU, whatever the options.
    pub(super) fn is_always_tuned(&self) -> bool {
        let top = self.project.own("CMakeLists.txt");
        top.is_some_and(|top| {
            top.commands
                .iter()
                .any(|it| is_tuning(it) && !it.is_conditional)
        })
    }

    /// Whether one SYCL compiler builds for every vendor.
    pub(super) fn is_all_sycl(&self) -> bool {
        self.selection(Vendor::Intel).is_none()
            && self
                .files
                .iter()
                .any(|file| file.uses.contains(&CodeKind::Sycl))
    }

    /// Options that are off, and stand before the vendor's switch, its language, or a good part of the kernels.
    fn gates(&self, vendor: Vendor) -> BTreeSet<&'a str> {
        let mut needs: Vec<&String> = Vec::new();
        let switch = self.switch(backend::names(vendor));
        match switch.and_then(|name| self.options.get(name)) {
            Some(Declared { file, command, .. }) => {
                needs.extend(self.way_into(file.folder()).chain(&command.needs));
            }
            None => {
                let mut enabling = self.commands().filter(|command| {
                    command.name == "enable_language"
                        && backend::names(vendor).iter().any(|it| command.has(it))
                });
                needs.extend(enabling.next().into_iter().flat_map(|it| &it.needs));
            }
        }
        let kernels = self.survey.kernels_in("").max(1);
        let lists = self.survey.sources.iter().filter(|file| {
            file_name(&file.path) == "CMakeLists.txt"
                && file.path.starts_with(self.project.file.folder())
                && !in_folder(&file.path, SHOWCASES)
                && self.survey.kernels_in(file.folder()) * KERNEL_SHARE >= kernels
        });
        for file in lists {
            // What its last command needs beyond its own `if`s is what the whole file needs.
            let last = file.commands.iter().rfind(|it| !it.is_conditional);
            needs.extend(self.way_into(file.folder()));
            needs.extend(last.into_iter().flat_map(|it| &it.needs));
        }
        let is_backend = |name: &str| {
            let all = Vendor::ON_LINUX
                .into_iter()
                .flat_map(backend::names)
                .copied();
            let all: Vec<&str> = all
                .chain(backend::UNCATALOGUED.map(|(name, _)| name))
                .collect();
            backend::switched_by(name, &all).is_some()
        };
        let names = needs.into_iter().map(String::as_str);
        names
            .filter(|name| self.is_off(name) && !is_backend(name))
            .collect()
    }

    /// What the `add_subdirectory` commands that lead to a folder need.
    fn way_into(&self, folder: &str) -> impl Iterator<Item = &'a String> {
        let above = self.files.iter().copied().filter_map(move |file| {
            let rest = folder.strip_prefix(file.folder())?;
            file.commands.iter().find(|command| {
                let added = command
                    .first()
                    .trim_start_matches("${CMAKE_CURRENT_SOURCE_DIR}/");
                command.name == "add_subdirectory"
                    && rest
                        .strip_prefix(added)
                        .is_some_and(|it| it.starts_with('/'))
            })
        });
        above.flat_map(|command| &command.needs)
    }

    /// Whether CMake itself may compile the language, and so reads its list of architectures.
    fn compiles(&self, language: &str) -> bool {
        let list = format!("{language}_ARCHITECTURES");
        self.commands().any(|command| {
            // `project` may take its languages from a variable.
            let names_languages = matches!(&*command.name, "project" | "enable_language")
                || command
                    .args
                    .iter()
                    .any(|it| it.to_ascii_uppercase().contains("LANGUAGE"));
            (names_languages && command.args.iter().any(|arg| arg == language))
                || command.args.iter().any(|arg| arg.contains(&list))
        })
    }

    fn is_off(&self, name: &str) -> bool {
        self.options.get(name).is_some_and(|option| option.is_off)
    }

    fn tunings(&self) -> impl Iterator<Item = &'a Command> {
        self.commands().filter(|command| is_tuning(command))
    }

    fn commands(&self) -> impl Iterator<Item = &'a Command> {
        self.files.iter().flat_map(|file| &file.commands)
    }
}

fn is_tuning(command: &Command) -> bool {
    command.name != "option"
        && command
            .args
            .iter()
            .any(|arg| FOR_THIS_CPU.is_match(arg.as_bytes()))
}

/// Whether a variable's name can go into a script as it is.
fn is_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
