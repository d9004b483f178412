//! Puts together the script that builds a project for each vendor.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::cmake::{CMake, FOR_THIS_CPU};
use super::environment::{Environment, OwnList};
use super::project::{Project, Tool};
use super::targets::code_of;
use super::{Survey, backend, python};
use crate::Vendor;
use crate::change::content::pattern;

/// A line of options is broken before it grows beyond this.
const WIDTH: usize = 104;

/// PyTorch's extension builder and its CMake package both read PyTorch's variables for architectures.
static BUILT_BY_TORCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b CUDAExtension \b | find_package \s* \( \s* Torch \b"));
/// The build takes its vendor from the PyTorch that is installed.
static FOLLOWS_TORCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b CUDAExtension \b | \b torch \. version \. hip \b"));
static COMPILES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"Extension \b | \b ext_modules \b | \b build_ext \b | mesonpy | maturin")
});
static FETCHES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i) FetchContent | CPMAddPackage"));
/// Tools and commands that make a version of tags, or of the number of commits.
static READS_HISTORY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"setuptools [_-] (?: scm | git [_-] versioning ) | use_scm_version | hatch-vcs | versioneer | dunamai
         | (?: \b git | GIT_EXECUTABLE \} ) [\s"',]+ (?: describe | rev-list ) \b"#,
    )
});

pub(super) struct Recipe<'a> {
    survey: &'a Survey,
    pub(super) project: &'a Project<'a>,
    pub(super) cmake: Option<CMake<'a>>,
    environment: Environment<'a>,
    pub(super) own_lists: Vec<OwnList<'a>>,
}

impl<'a> Recipe<'a> {
    pub(super) fn of(survey: &'a Survey, project: &'a Project<'a>) -> Self {
        let environment = Environment::of(survey, project);
        Self {
            survey,
            project,
            cmake: CMake::of(survey, project),
            own_lists: environment.own_lists(),
            environment,
        }
    }

    /// The lines of the script that builds for a vendor, or for none.
    pub(super) fn build(&self, vendor: Option<Vendor>) -> Vec<String> {
        let variables = vendor
            .map(|vendor| self.variables(vendor))
            .unwrap_or_default();
        let mut lines: Vec<String> = variables.iter().map(|it| format!("export {it}")).collect();
        let options = self.cmake_options(vendor);
        match self.project.tool {
            Tool::CMake => {
                lines.extend(continued(
                    format!(
                        "cmake -S {} -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON",
                        self.project.place()
                    ),
                    &options,
                ));
                lines.push("cmake --build build --parallel \"$(nproc)\"".to_owned());
            }
            Tool::Pip => {
                if !options.is_empty() {
                    let options = options.join(" ").replace('"', "");
                    lines.push(format!("export CMAKE_ARGS=\"{options}\""));
                }
                lines.extend(python::build(self.survey, self.project, vendor));
            }
            Tool::Make => lines.push(match self.project.place() {
                "." => "make -j\"$(nproc)\"".to_owned(),
                place => format!("make -C {place} -j\"$(nproc)\""),
            }),
        }
        lines
    }

    /// The folder that the build leaves for the tests.
    pub(super) fn artifacts(&self) -> Option<&'static str> {
        match self.project.tool {
            Tool::CMake => Some("build"),
            Tool::Pip => Some("dist"),
            Tool::Make => None,
        }
    }

    /// Where the build leaves the project's own GPU code, as YAML.
    pub(super) fn binaries(&self) -> &'static str {
        match self.project.tool {
            // What CMake fetched may hold kernels that were built elsewhere.
            Tool::CMake if self.project.says(&FETCHES) => r#"[build, "!build/_deps"]"#,
            Tool::CMake => "[build]",
            Tool::Pip => "[dist]",
            // A Makefile may put it anywhere.
            Tool::Make => "[.]",
        }
    }

    /// Whether the vendor's kernels are compiled only when they are run, so that no build holds one.
    pub(super) fn compiles_at_run_time(&self, vendor: Vendor) -> bool {
        let Some(cmake) = &self.cmake else {
            return self.project.tool == Tool::Pip
                && self.survey.kernels_in("") == 0
                && !self.project.says(&COMPILES);
        };
        let switch = cmake.switch(backend::names(vendor));
        switch.is_some_and(|name| backend::switched_by(name, &[backend::MIGRAPHX]).is_some())
            && !self.passes_architecture(vendor)
    }

    /// Whether the script is known to build the vendor's GPU code. The first vendor's may be built unasked.
    pub(super) fn turns_on(&self, vendor: Vendor, is_first: bool) -> bool {
        let files = &self.project.files;
        let is_used = files
            .iter()
            .any(|file| file.uses.contains(&code_of(vendor)));
        self.cmake
            .as_ref()
            .is_some_and(|it| it.selection(vendor).is_some() || it.is_all_sycl())
            || self.environment.selection(vendor).is_some()
            || python::selection(self.project, vendor).is_some()
            || (vendor != Vendor::Intel && self.project.says(&FOLLOWS_TORCH))
            || (is_first && is_used)
    }

    /// Whether the script is known to build for the cell's architecture.
    pub(super) fn passes_architecture(&self, vendor: Vendor) -> bool {
        self.cmake
            .as_ref()
            .is_some_and(|it| !it.architecture(vendor).is_empty())
            || self.environment.reads_architecture(vendor)
            || (vendor != Vendor::Intel && self.is_built_by_torch())
            || self.settable(vendor).next().is_some()
    }

    /// Whether the build tunes for the builder's CPU, with no known way to stop it.
    pub(super) fn is_tuned_for_builder(&self) -> bool {
        match &self.cmake {
            Some(cmake) => cmake.is_always_tuned(),
            None => self.project.says(&FOR_THIS_CPU),
        }
    }

    pub(super) fn needs_history(&self) -> bool {
        self.project.says(&READS_HISTORY)
    }

    fn is_built_by_torch(&self) -> bool {
        match self.project.tool {
            Tool::Pip => self.project.says(&BUILT_BY_TORCH),
            // Deeper in such a project, PyTorch is likely to serve only some bindings.
            Tool::CMake | Tool::Make => BUILT_BY_TORCH.is_match(&self.project.file.text),
        }
    }

    fn variables(&self, vendor: Vendor) -> Vec<String> {
        let lists = self.settable(vendor).filter(|(list, _)| !list.is_cached);
        let lists = lists.map(|(_, setting)| setting);
        self.environment
            .selection(vendor)
            .into_iter()
            .chain(lists)
            .collect()
    }

    fn cmake_options(&self, vendor: Option<Vendor>) -> Vec<String> {
        match (&self.cmake, vendor) {
            (Some(cmake), Some(vendor)) => {
                let lists = self.settable(vendor).filter(|(list, _)| list.is_cached);
                let lists = lists.map(|(_, setting)| format!("-D{setting}"));
                cmake.options(vendor).into_iter().chain(lists).collect()
            }
            (Some(cmake), None) => cmake.for_any_cpu(),
            (None, _) => Vec::new(),
        }
    }

    /// The vendor's own lists whose form is known, each as `NAME="VALUE"`.
    fn settable(&self, vendor: Vendor) -> impl Iterator<Item = (&OwnList<'a>, String)> {
        let lists = self
            .own_lists
            .iter()
            .filter(move |list| list.vendor == Some(vendor));
        lists.filter_map(|list| Some((list, format!("{}=\"{}\"", list.name, list.value?))))
    }
}

/// A command, with its further options on lines of their own.
fn continued(command: String, options: &[String]) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), command);
    for option in options {
        if lines.is_empty() || line.len() + option.len() > WIDTH {
            lines.push(line + " \\");
            line = " ".to_owned();
        }
        line = format!("{line} {option}");
    }
    lines.push(line);
    lines
}
