//! Finds CUDA, ROCm and oneAPI in their usual folders on Linux and Windows, by their usual variables, and on PATH.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use weft_pipelines::{Vendor, Version};

use super::{InstalledToolkit, Problem, System};

/// What SYCL's runtime loads since oneAPI 2025. Each is installed beside `compiler`, in a folder for each release.
const ONEAPI_COMPANIONS: [&str; 2] = ["umf", "tcm"];

/// Notes in `problems` each installation that it passes over.
pub(super) async fn find(system: &System, problems: &mut Vec<Problem>) -> Vec<InstalledToolkit> {
    let (mut found, mut incomplete) = (Vec::<InstalledToolkit>::new(), Vec::new());
    for vendor in Vendor::ON_LINUX {
        let folders = candidates(system, vendor).into_iter();
        let folders = folders.filter_map(|folder| system.real_path(&folder));
        for folder in folders.unique().collect_vec() {
            let has_compiler = program_in(system, &folder, compiler(vendor)).is_some();
            let (root, version) = match vendor {
                Vendor::Nvidia => (folder.clone(), cuda_version(system, &folder).await),
                Vendor::Amd => match rocm_from_pip(system, &folder) {
                    Some((root, version)) => (root, Some(version)),
                    None => (folder.clone(), rocm_version(system, &folder).await),
                },
                Vendor::Intel | Vendor::Apple => (folder.clone(), oneapi_version(system, &folder)),
            };
            match version {
                Some(version) if has_compiler => found.push(InstalledToolkit {
                    vendor,
                    version,
                    root: Some(root),
                }),
                None if !has_compiler => {}
                version => incomplete.push((vendor, folder, version)),
            }
        }
    }
    problems.extend(incomplete.into_iter().map(|(vendor, folder, version)| {
        let (title, folder, compiler) =
            (vendor.toolkit_title(), folder.display(), compiler(vendor));
        match version {
            Some(version) => Problem::new(
                format!("{title} {version} in {folder} is left out, as it has no bin/{compiler}"),
                "install its compiler; a job that needs none can say `toolkit: self`",
                false,
            ),
            None => Problem::new(
                format!("{title} in {folder} is left out, as its version cannot be told"),
                "declare it with --toolkit, and the GPUs with --gpu",
                false,
            ),
        }
    }));
    // The sort is stable, so the first of equal versions stays.
    found.sort_by(|a, b| (a.vendor, &a.version).cmp(&(b.vendor, &b.version)));
    found.dedup_by(|a, b| (a.vendor, &a.version) == (b.vendor, &b.version));
    found
}

/// The program that compiles for the vendor's GPUs.
pub(crate) fn compiler(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Nvidia => "nvcc",
        Vendor::Amd => "hipcc",
        Vendor::Intel => "icpx",
        Vendor::Apple => "metal",
    }
}

/// A program in a toolkit's `bin`, by its name on Unix or on Windows.
fn program_in(system: &System, toolkit: &Path, name: &str) -> Option<PathBuf> {
    let names = ["", ".exe", ".bat"].map(|ending| format!("{name}{ending}"));
    names
        .into_iter()
        .map(|name| toolkit.join("bin").join(name))
        .find(|path| system.exists(path))
}

/// Newest first. Every release is listed, since a compiler asks for one major version of each library by name.
pub(super) fn companion_libraries(system: &System, toolkit: &InstalledToolkit) -> Vec<PathBuf> {
    let root = toolkit
        .root
        .iter()
        .filter(|_| toolkit.vendor == Vendor::Intel);
    let compilers = root
        .flat_map(|root| root.ancestors())
        .find(|it| it.ends_with("compiler"));
    let Some(oneapi) = compilers.and_then(Path::parent) else {
        return Vec::new();
    };
    let version = |folder: &PathBuf| folder.file_name()?.to_str()?.parse::<Version>().ok();
    let releases = ONEAPI_COMPANIONS.into_iter().flat_map(|name| {
        let releases = system.entries(oneapi.join(name), "").into_iter();
        releases
            .filter(|it| version(it).is_some())
            .sorted_by_key(version)
            .rev()
    });
    let libraries = releases.map(|release| release.join("lib"));
    libraries.filter(|folder| system.exists(folder)).collect()
}

/// Those that the user chose come first, and win among equal versions.
fn candidates(system: &System, vendor: Vendor) -> Vec<PathBuf> {
    let is_live = system.is_whole_machine();
    let variable = |name| is_live.then(|| system.variable(name))?.map(PathBuf::from);
    let holding = |program| {
        let path = is_live.then(|| system.program(program))??;
        Some(path.parent()?.parent()?.to_owned())
    };
    let program_files = variable("ProgramFiles").unwrap_or_else(|| system.path("Program Files"));
    let (chosen, usual) = match vendor {
        Vendor::Apple => return Vec::new(),
        Vendor::Nvidia => (
            vec![
                variable("CUDA_HOME"),
                variable("CUDA_PATH"),
                holding("nvcc"),
            ],
            [
                system.entries(system.path("usr/local"), "cuda"),
                system.entries(system.path("opt"), "cuda"),
                system.entries(
                    program_files
                        .join("NVIDIA GPU Computing Toolkit")
                        .join("CUDA"),
                    "v",
                ),
            ]
            .concat(),
        ),
        Vendor::Amd => {
            let installs = system.entries(system.path("opt"), "rocm");
            let cores = installs
                .iter()
                .flat_map(|install| system.entries(install, "core"))
                .collect();
            (
                vec![
                    variable("ROCM_PATH"),
                    variable("HIP_PATH"),
                    holding("hipcc"),
                ],
                [
                    cores,
                    installs,
                    system.entries(program_files.join("AMD").join("ROCm"), ""),
                ]
                .concat(),
            )
        }
        Vendor::Intel => {
            let installs = variable("ONEAPI_ROOT")
                .into_iter()
                .chain([system.path("opt/intel/oneapi")]);
            let compilers =
                installs.flat_map(|install| system.entries(install.join("compiler"), "20"));
            (
                vec![holding("icpx")],
                compilers
                    .flat_map(|folder| [folder.join("linux"), folder])
                    .collect(),
            )
        }
    };
    chosen.into_iter().flatten().chain(usual).collect()
}

async fn cuda_version(system: &System, folder: &Path) -> Option<Version> {
    let nvcc = program_in(system, folder, "nvcc").unwrap_or_else(|| folder.join("bin/nvcc"));
    let banner = system
        .ask(nvcc, &["--version"])
        .await
        .map(|answer| answer.stdout);
    let from_json = || {
        let file: serde_json::Value =
            serde_json::from_str(&system.text(folder.join("version.json"))?).ok()?;
        leading_version(file["cuda"]["version"].as_str()?, 3)
    };
    let from_text = || {
        leading_version(
            system
                .text(folder.join("version.txt"))?
                .strip_prefix("CUDA Version ")?,
            2,
        )
    };
    let compiler = banner.and_then(|banner| leading_version(banner.split_once("release ")?.1, 2));
    // The file also has the update's number, but it is the compiler that jobs get.
    let exact = from_json().filter(|exact| {
        compiler
            .as_ref()
            .is_none_or(|compiler| exact.starts_with(compiler))
    });
    exact.or(compiler).or_else(from_text)
}

async fn rocm_version(system: &System, folder: &Path) -> Option<Version> {
    if let Some(text) = system.text(folder.join(".info/version")) {
        return leading_version(&text, 3);
    }
    // The HIP SDK for Windows is installed in `AMD\ROCm\6.4`.
    if folder
        .parent()
        .is_some_and(|parent| parent.ends_with("AMD/ROCm"))
    {
        return leading_version(folder.file_name()?.to_str()?, 3);
    }
    // A distribution's own packages have no such file. HIP and ROCm shared their first two numbers up to 7.2.
    let hip = leading_version(
        &system
            .ask(folder.join("bin/hipconfig"), &["--version"])
            .await?
            .stdout,
        2,
    )?;
    (hip.components() <= &[7, 2][..]).then_some(hip)
}

/// ROCm as pip installs it in a Python environment, whose `bin` only holds scripts that start the real programs. Gives
/// the folder of those, and the package's version: HIP's own no longer tells ROCm's.
fn rocm_from_pip(system: &System, environment: &Path) -> Option<(PathBuf, Version)> {
    const PACKAGE: &str = "rocm_sdk_core-";
    let pythons = system.entries(environment.join("lib"), "python3");
    pythons.into_iter().find_map(|python| {
        let packages = python.join("site-packages");
        let record = system.entries(&packages, PACKAGE).pop()?;
        let version = leading_version(record.file_name()?.to_str()?.strip_prefix(PACKAGE)?, 3)?;
        // The first, with the headers, exists once `rocm-sdk init` has run.
        let roots = ["_rocm_sdk_devel", "_rocm_sdk_core"].into_iter();
        let mut roots = roots.flat_map(|name| system.entries(&packages, name));
        Some((roots.find(|root| system.exists(root.join("bin")))?, version))
    })
}

fn oneapi_version(system: &System, folder: &Path) -> Option<Version> {
    let names = folder
        .ancestors()
        .take(2)
        .filter_map(|folder| folder.file_name()?.to_str());
    names
        .filter(|_| system.exists(folder.join("bin/icpx")))
        .find_map(|name| name.parse().ok())
}

/// Up to `parts` numbers at the start of `text`. One that is really a date is left out.
fn leading_version(text: &str, parts: usize) -> Option<Version> {
    let numbers = text
        .trim()
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()?
        .split('.');
    numbers
        .take(parts)
        .take_while(|number| (1..6).contains(&number.len()))
        .join(".")
        .parse()
        .ok()
}
