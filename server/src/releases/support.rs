//! The support table of a release's notes.

use itertools::Itertools;
use weft_pipelines::{Os, Vendor, Version, catalog};
use weft_protocol::{ArchSupport, Exclusion, Readiness, Sha};

use crate::forge::markdown::text_with_references;

pub(crate) fn markdown(branch: &str, commit: &Sha, archs: &[ArchSupport]) -> String {
    let heading = "| Architecture | Status | Tested with | Minimum | Not covered |\n| --- | --- | --- | --- | --- |\n";
    // Beside another system's rows, one that named none could be read as being about all.
    let names_systems = archs.iter().any(|arch| !arch.os.is_linux());
    let system = |arch: &ArchSupport| names_systems.then(|| arch.os.clone());
    let rows: String = archs
        .iter()
        .map(|arch| row(arch, system(arch).as_ref()))
        .collect();
    let note = |proof: &str, meaning: &str| {
        let named = archs.iter().filter(|arch| arch.proof() == Some(proof));
        match named
            .map(|arch| text_with_references(&arch.arch) + &on(system(arch).as_ref()))
            .join(", ")
        {
            names if names.is_empty() => names,
            names => format!("{meaning}: {names}.\n\n"),
        }
    };
    format!(
        "{heading}{rows}\n{}{}As tested on {} at {}.\n",
        note("proved", "Proved, by kernels found in the binaries"),
        note(
            "unproved",
            "Unproved, since the build passed and its binaries were not checked"
        ),
        text_with_references(branch),
        commit.short()
    )
}

fn row(arch: &ArchSupport, os: Option<&Os>) -> String {
    let toolkits = |versions: &[Version]| toolkits(arch.vendor, versions);
    let status = match arch.state {
        Readiness::Tested if arch.declared => "tested, on declared GPUs",
        Readiness::Tested => "tested",
        _ if arch.declared => "partly tested, on declared GPUs",
        _ if !arch.toolkits.is_empty() => "partly tested",
        Readiness::BuiltOnly => "built, not run",
        Readiness::Failing => "failing",
        Readiness::Waived => "waived",
        Readiness::Unsupported => "unsupported",
        Readiness::Stale | Readiness::NeverRun => "not tested",
    };
    let status = match arch.gaps().next() {
        Some(_) if arch.state == Readiness::Tested => {
            status.replacen("tested", "tested with exclusions", 1)
        }
        _ => status.to_owned(),
    };
    let status = if arch.proof() == Some("proved") {
        format!("{status}, proved")
    } else {
        status
    };
    let status = match arch.ran_on.as_slice() {
        [] => status,
        chips => format!(
            "{status} (ran on {})",
            text_with_references(&chips.join(", "))
        ),
    };
    let excluded = |exclusion: &Exclusion| {
        let why = text_with_references(if status_says(arch, exclusion) {
            &exclusion.reason
        } else {
            &exclusion.why
        });
        if exclusion.toolkits.is_empty() {
            why
        } else {
            format!("{}: {why}", toolkits(&exclusion.toolkits))
        }
    };
    format!(
        "| {} | {status} | {} | {} | {} |\n",
        arch_name(arch.vendor, &arch.arch, os),
        toolkits(&arch.toolkits),
        toolkits(arch.minimum.as_slice()),
        arch.exclusions.iter().map(excluded).join("; ")
    )
}

fn on(os: Option<&Os>) -> String {
    os.map(|os| format!(" on {}", text_with_references(os.title())))
        .unwrap_or_default()
}

/// "NVIDIA sm_75 (turing)", or "NVIDIA sm_75 (turing) on Windows".
pub(super) fn arch_name(vendor: Vendor, arch: &str, os: Option<&Os>) -> String {
    let family = catalog::family(arch)
        .map(|family| format!(" ({family})"))
        .unwrap_or_default();
    format!(
        "{} {}{family}{}",
        vendor.title(),
        text_with_references(arch),
        on(os)
    )
}

/// "CUDA 11.8, 12.8".
pub(super) fn toolkits(vendor: Vendor, versions: &[Version]) -> String {
    match versions {
        [] => "-".to_owned(),
        _ => format!(
            "{} {}",
            vendor.toolkit_title(),
            versions.iter().map(Version::as_str).join(", ")
        ),
    }
}

/// Whether the row's status is the exclusion's state too, which then need not be repeated.
fn status_says(arch: &ArchSupport, exclusion: &Exclusion) -> bool {
    let is_same = |state: Readiness| {
        state == arch.state || (state.lacks_result() && arch.state.lacks_result())
    };
    arch.toolkits.is_empty() && !arch.declared && exclusion.state.is_some_and(is_same)
}
