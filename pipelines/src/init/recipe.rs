//! Works out the commands that build and test a project.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Survey;
use super::source::Source;
use crate::change::content::pattern;
use crate::change::paths::{among, file_name};
use crate::{CodeKind, Vendor};

static PROJECT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i) \b project \s* \("));
static CTEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i) \b enable_testing \s* \( | \b include \s* \( \s* CTest \b"));
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i: option ) \s* \( \s* (\w+) \s+ " (?: [^"\\] | \\. )* " \s* ( [^\s)]* )"#)
});
static CHOICE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\( \s* CACHE \s+ (\w+) \s+ PROPERTY \s+ STRINGS ( [^)]* )"));
/// A CMake cache entry, or a variable that a Python script reads.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b (?i: set ) \s* \( \s* (\w+) \s [^()]* \b CACHE \b | \b (?: getenv \( | environ \. get \( ) \s* ["'] (\w+)"#,
    )
});
static OF_ARCHITECTURES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) (?: (?: CUDA | GPU | HIP | ROCM | SYCL ) _ (?: DEVICE_ )? (?: ARCH (?: S | ITECTURES? | _LIST )? | TARGETS )
             | COMPUTE_CAP (?: S | ABILITY | ABILITIES )? ) $",
    )
});
/// Every cell sets these, or the drafted script does.
const GIVEN_ARCHITECTURES: &str = "amdgpu_targets cmake_cuda_architectures cmake_hip_architectures gpu_targets pytorch_rocm_arch torch_cuda_arch_list";
/// Signs that a Python package drives the compilers itself.
static NATIVE_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?: CUDA | Cpp | Sycl | CMake ) Extension | scikit . build | skbuild | mesonpy | ["'] cmake ["'] \s* , \s* ["'] -"#,
    )
});
static PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b setup \s* \( | ^ \[ (?: build-system | project ) \]"));
static NEEDS_TORCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b torch \. utils \b | ^ \s* import \s+ torch \b"));

pub(super) struct Recipe<'a> {
    survey: &'a Survey,
    tool: Option<(Tool, &'a Source)>,
}

#[derive(Clone, Copy)]
enum Tool {
    CMake,
    Pip,
    Make,
}

pub(super) struct Test {
    pub(super) script: Vec<String>,
    pub(super) report: &'static str,
}

impl<'a> Recipe<'a> {
    pub(super) fn find(survey: &'a Survey) -> Self {
        let at_top = |names: [&'static str; 2]| {
            survey
                .build_files()
                .filter(move |file| names.contains(&&*file.path))
        };
        let package = |sign: &Regex| {
            at_top(["setup.py", "pyproject.toml"]).find(|file| sign.is_match(&file.text))
        };
        // Its folder goes into a script unquoted.
        let is_plain = |path: &str| {
            path.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"./_-".contains(&byte))
        };
        let projects = survey.build_files().filter(|file| {
            file_name(&file.path) == "CMakeLists.txt"
                && is_plain(&file.path)
                && (file.path == "CMakeLists.txt" || PROJECT.is_match(&file.text))
        });
        let cmake =
            projects.min_by_key(|file| (file.path.matches('/').count(), file.uses.is_empty()));
        let candidates = [
            (Tool::Pip, package(&NATIVE_PACKAGE)),
            (Tool::CMake, cmake),
            (Tool::Pip, package(&PACKAGE)),
            (Tool::Make, at_top(["Makefile", "GNUmakefile"]).next()),
        ];
        Self {
            survey,
            tool: candidates
                .into_iter()
                .find_map(|(tool, file)| Some((tool, file?))),
        }
    }

    pub(super) fn file(&self) -> Option<&str> {
        self.tool.map(|(_, file)| &*file.path)
    }

    /// The lines of the script that builds for a vendor, or for none.
    pub(super) fn build(&self, vendor: Option<Vendor>) -> Vec<String> {
        match self.tool {
            Some((Tool::CMake, file)) => {
                let folder = file.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
                let mut lines = vec![
                    format!(
                        "cmake -S {folder} -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON"
                    ),
                    "cmake --build build --parallel \"$(nproc)\"".to_owned(),
                ];
                if let Some(vendor) = vendor {
                    lines[0] += " \\";
                    lines.insert(1, format!("  {}", self.cmake_options(vendor).join(" ")));
                }
                lines
            }
            Some((Tool::Pip, file)) => {
                let has_cmake = self
                    .survey
                    .build_files()
                    .any(|file| file.path == "CMakeLists.txt");
                let options = vendor
                    .filter(|_| has_cmake)
                    .map(|vendor| self.cmake_options(vendor).join(" "));
                let options = options
                    .map(|options| format!("export CMAKE_ARGS=\"{}\"", options.replace('"', "")));
                // An extension must be built against the runner's own PyTorch.
                let isolation = if NEEDS_TORCH.is_match(&file.text) {
                    " --no-build-isolation"
                } else {
                    ""
                };
                options
                    .into_iter()
                    .chain([format!(
                        "python3 -m pip wheel --no-deps{isolation} -w dist ."
                    )])
                    .collect()
            }
            Some((Tool::Make, _)) => vec!["make -j\"$(nproc)\"".to_owned()],
            None => {
                vec![
                    "echo 'Put the commands that build this project in .weft.yml' >&2".to_owned(),
                    "exit 1".to_owned(),
                ]
            }
        }
    }

    /// The folder that the build leaves for the tests.
    pub(super) fn artifacts(&self) -> Option<&'static str> {
        match self.tool?.0 {
            Tool::CMake => Some("build"),
            Tool::Pip => Some("dist"),
            Tool::Make => None,
        }
    }

    /// The folder in which the build leaves its GPU code. A Makefile may put it anywhere.
    pub(super) fn binaries(&self) -> &'static str {
        self.artifacts().unwrap_or(".")
    }

    pub(super) fn test(&self) -> Option<Test> {
        match self.tool?.0 {
            Tool::CMake => self
                .survey
                .sources
                .iter()
                .any(|file| CTEST.is_match(&file.text))
                .then(ctest),
            Tool::Pip => pytest(&self.survey.paths),
            Tool::Make => None,
        }
    }

    /// The project's own settings for architectures, each with a file that reads it. No cell sets them by itself.
    pub(super) fn own_lists(&self) -> BTreeMap<String, &str> {
        let mut lists = BTreeMap::new();
        for file in self.survey.build_files() {
            let names = SETTING
                .captures_iter(&file.text)
                .filter_map(|found| found.get(1).or(found.get(2)));
            for name in names
                .map(|name| name.as_bytes())
                .filter(|name| OF_ARCHITECTURES.is_match(name))
            {
                lists
                    .entry(String::from_utf8_lossy(name).into_owned())
                    .or_insert(&*file.path);
            }
        }
        lists.retain(|name, _| !among(GIVEN_ARCHITECTURES, name));
        lists
    }

    /// Turns the vendor's backend on and the others off, and passes on the cell's architecture.
    fn cmake_options(&self, vendor: Vendor) -> Vec<String> {
        let others = Vendor::ALL
            .into_iter()
            .filter(|other| *other != vendor)
            .filter_map(|other| self.switch(backends(other)));
        // Even one that is on by default: a package's own settings may turn it off.
        let any_gpu = self
            .switch(&["GPU"])
            .map(|(name, _)| format!("-D{name}=ON"));
        let mut options: Vec<String> = any_gpu.into_iter().chain(self.selection(vendor)).collect();
        options.extend(
            others
                .filter(|(_, is_off)| !is_off)
                .map(|(name, _)| format!("-D{name}=OFF")),
        );
        if vendor == Vendor::Intel || self.is_all_sycl() {
            options.push("-DCMAKE_C_COMPILER=icx -DCMAKE_CXX_COMPILER=icpx".to_owned());
        }
        let architecture = match vendor {
            Vendor::Nvidia => Some(r#"-DCMAKE_CUDA_ARCHITECTURES="$CUDAARCHS""#),
            Vendor::Amd => {
                Some(r#"-DCMAKE_HIP_ARCHITECTURES="$GPU_TARGETS" -DGPU_TARGETS="$GPU_TARGETS""#)
            }
            Vendor::Intel => None,
        };
        options.extend(architecture.map(str::to_owned));
        options
    }

    /// Whether one SYCL compiler builds for every vendor.
    fn is_all_sycl(&self) -> bool {
        self.selection(Vendor::Intel).is_none()
            && self
                .survey
                .build_files()
                .any(|file| file.uses.contains(&CodeKind::Sycl))
    }

    /// The CMake setting that picks a vendor's backend: `-DUSE_HIP=ON`, or `-DBACKEND=hip`.
    pub(super) fn selection(&self, vendor: Vendor) -> Option<String> {
        let mut choices = self
            .survey
            .build_files()
            .flat_map(|file| CHOICE.captures_iter(&file.text));
        self.switch(backends(vendor))
            .map(|(name, _)| format!("-D{name}=ON"))
            .or_else(|| {
                choices.find_map(|choice| {
                    let [name, values] = choice.extract().1.map(String::from_utf8_lossy);
                    let mut values = values.split(|c: char| c.is_whitespace() || "\";".contains(c));
                    let value = values.find(|value| {
                        backends(vendor)
                            .iter()
                            .any(|it| it.eq_ignore_ascii_case(value))
                    })?;
                    Some(format!("-D{name}={value}"))
                })
            })
    }

    /// The option that turns one of `backends` on, such as `USE_CUDA`, and whether it is off by default.
    fn switch(&self, backends: &[&str]) -> Option<(String, bool)> {
        let options = self
            .survey
            .build_files()
            .flat_map(|file| OPTION.captures_iter(&file.text));
        let switches = options.filter_map(|option| {
            let (_, [name, default]) = option.extract();
            let name = String::from_utf8_lossy(name).into_owned();
            let upper = name.to_ascii_uppercase();
            let mut words = upper
                .rsplit('_')
                .skip_while(|word| matches!(*word, "ENABLE" | "ENABLED" | "SUPPORT"));
            let last = words.next()?;
            let backend = backends.iter().position(|backend| *backend == last)?;
            let is_negative = words.any(|word| matches!(word, "NO" | "DISABLE" | "WITHOUT"));
            (!is_negative).then(|| {
                (
                    backend,
                    name,
                    default.is_empty() || default.eq_ignore_ascii_case(b"OFF"),
                )
            })
        });
        switches
            .min_by_key(|(backend, ..)| *backend)
            .map(|(_, name, is_off)| (name, is_off))
    }
}

/// What builds call a vendor's backend, the likeliest first.
fn backends(vendor: Vendor) -> &'static [&'static str] {
    match vendor {
        Vendor::Nvidia => &["CUDA"],
        Vendor::Amd => &["HIP", "ROCM", "MIGRAPHX"],
        Vendor::Intel => &["SYCL", "XPU"],
    }
}

fn ctest() -> Test {
    let script =
        vec!["ctest --test-dir build --output-on-failure --output-junit junit.xml".to_owned()];
    Test {
        script,
        report: "build/junit.xml",
    }
}

fn pytest(paths: &[String]) -> Option<Test> {
    let is_test = |path: &str| {
        file_name(path)
            .strip_suffix(".py")
            .is_some_and(|name| name.starts_with("test_") || name.ends_with("_test"))
    };
    // Left to search the whole tree, pytest would also find the tests of submodules.
    let holds_tests = |folder: &&str| {
        paths
            .iter()
            .any(|path| path.starts_with(folder) && is_test(path))
    };
    let folder = ["tests/", "test/", ""].into_iter().find(holds_tests)?;
    let script = vec![
        "python3 -m venv --system-site-packages .venv".to_owned(),
        ".venv/bin/python -m pip install dist/*.whl pytest".to_owned(),
        "# -I keeps the unbuilt sources from hiding the package that was built.".to_owned(),
        format!(".venv/bin/python -I -m pytest --junitxml=junit.xml ./{folder}"),
    ];
    Some(Test {
        script,
        report: "junit.xml",
    })
}
