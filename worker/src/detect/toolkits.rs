//! Finds CUDA, ROCm and oneAPI in their usual folders, by their usual variables, and on PATH.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use weft_pipelines::{Vendor, Version};

use super::{InstalledToolkit, entries, read_text};
use crate::tool;

pub(super) async fn find(root: &Path) -> Vec<InstalledToolkit> {
    let (mut found, mut seen) = (Vec::<InstalledToolkit>::new(), Vec::new());
    for vendor in Vendor::ALL {
        for folder in candidates(root, vendor)
            .into_iter()
            .filter_map(|folder| folder.canonicalize().ok())
        {
            if seen.contains(&(vendor, folder.clone())) {
                continue;
            }
            seen.push((vendor, folder.clone()));
            let version = match vendor {
                Vendor::Nvidia => cuda_version(&folder).await,
                Vendor::Amd => rocm_version(&folder).await,
                Vendor::Intel => oneapi_version(&folder),
            };
            let is_new = |version: &Version| {
                !found
                    .iter()
                    .any(|kit| kit.vendor == vendor && kit.version == *version)
            };
            if let Some(version) = version.filter(is_new) {
                found.push(InstalledToolkit {
                    vendor,
                    version,
                    root: Some(folder),
                });
            }
        }
    }
    found.sort_by(|a, b| (a.vendor, &a.version).cmp(&(b.vendor, &b.version)));
    found
}

/// Those that the user chose come first, and win among equal versions.
fn candidates(root: &Path, vendor: Vendor) -> Vec<PathBuf> {
    let is_live = root == Path::new("/");
    let variable = |name| {
        std::env::var_os(name)
            .filter(|_| is_live)
            .map(PathBuf::from)
    };
    let holding = |program| {
        Some(
            which::which(program)
                .ok()
                .filter(|_| is_live)?
                .parent()?
                .parent()?
                .to_owned(),
        )
    };
    let (chosen, usual) = match vendor {
        Vendor::Nvidia => (
            vec![
                variable("CUDA_HOME"),
                variable("CUDA_PATH"),
                holding("nvcc"),
            ],
            [
                entries(root.join("usr/local"), "cuda"),
                entries(root.join("opt"), "cuda"),
            ]
            .concat(),
        ),
        Vendor::Amd => {
            let installs = entries(root.join("opt"), "rocm");
            let cores = installs
                .iter()
                .flat_map(|install| entries(install, "core"))
                .collect();
            (
                vec![variable("ROCM_PATH"), holding("hipcc")],
                [cores, installs].concat(),
            )
        }
        Vendor::Intel => {
            let installs = variable("ONEAPI_ROOT")
                .into_iter()
                .chain([root.join("opt/intel/oneapi")]);
            let compilers = installs.flat_map(|install| entries(install.join("compiler"), "20"));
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

async fn cuda_version(folder: &Path) -> Option<Version> {
    let banner = tool::ask(folder.join("bin/nvcc"), &["--version"])
        .await
        .map(|answer| answer.stdout);
    let from_json = || {
        let file: serde_json::Value =
            serde_json::from_str(&read_text(folder.join("version.json"))?).ok()?;
        leading_version(file["cuda"]["version"].as_str()?, 3)
    };
    let from_text = || {
        leading_version(
            read_text(folder.join("version.txt"))?.strip_prefix("CUDA Version ")?,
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

async fn rocm_version(folder: &Path) -> Option<Version> {
    if let Some(text) = read_text(folder.join(".info/version")) {
        return leading_version(&text, 3);
    }
    // A distribution's own packages have no such file. HIP and ROCm shared their first two numbers up to 7.2.
    let hip = leading_version(
        &tool::ask(folder.join("bin/hipconfig"), &["--version"])
            .await?
            .stdout,
        2,
    )?;
    (hip.components() <= &[7, 2][..]).then_some(hip)
}

fn oneapi_version(folder: &Path) -> Option<Version> {
    let names = folder
        .ancestors()
        .take(2)
        .filter_map(|folder| folder.file_name()?.to_str());
    names
        .filter(|_| folder.join("bin/icpx").exists())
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
        .take_while(|number| number.len() < 6)
        .join(".")
        .parse()
        .ok()
}
