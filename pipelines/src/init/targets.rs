//! Finds the vendors, architectures and toolkits that a project builds for.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Serialize;

use super::Survey;
use super::source::Source;
use crate::catalog::{self, Arch};
use crate::change::content::pattern;
use crate::change::paths;
use crate::{CodeKind, Vendor, Version};

/// A variable or property whose name speaks of architectures, and the NVIDIA numbers that follow it.
static NUMBER_LIST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i: arch (?: s | itectures? | _?list | _bin )? | compute_cap \w* | sm_ (?: list | versions ) | \b sm \b ) (?i: _all | _default | _supported )?
           (?: : STRING )? ["'\]\ \t]* (?: [:?+]? = )?
           (?<list> (?: (?: [\s"',;:\[({\\-] | \$ \{ \w+ \} )* \b (?: sm_ )? \d+ (?: \. \d+ )? [af]? (?: \+PTX | -real | -virtual )? \b )+ )"#,
    )
});
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b (?: sm_ )? \d+ (?: \. \d+ )? [af]? \b"));

/// Compilers' options, and AMD's names, which mean nothing else wherever they are.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?: arch [=\ ] | code = [\[\\"']* | nvidia_gpu_ | \( ["'] ) ( (?: sm | compute ) _ \d+ [af]? ) \b
         | (?: \b | amd_gpu_ ) ( gfx \d+ (?: - \d+ )? -generic | gfx [0-9a-f]{3,4} ) \b
         | (?: intel_gpu_ | -device [\ \t]+ | DEVICE_ARCH [=\ "]+ ) ( [a-z] [\w,-]* )"#,
    )
});

static TOOLKIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i: ( cuda | rocm | oneapi ) (?: toolkit | [_-] ver (?: sion )? )? ) [\ "'=:/\[-]{1,4} ( \d{1,4} \. \d{1,2} ) \b"#,
    )
});

static GPU_PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?: ["'] | ^ ) (?: torch | triton | cupy | warp-lang ) \b"#));

/// One vendor's part of a drafted pipeline.
#[derive(Clone, Debug, Serialize)]
pub struct FoundTarget {
    pub vendor: Vendor,
    pub archs: Vec<String>,
    /// The file that lists `archs`. Without one, they are common choices.
    pub archs_from: Option<String>,
    /// Also in that file, but left out of `archs`, since the vendor does not support them with `toolkits`.
    pub unsupported: Vec<String>,
    /// Empty if the project names no version.
    pub toolkits: Vec<Version>,
}

/// The kind of code that is written for a vendor.
pub(super) fn code_of(vendor: Vendor) -> CodeKind {
    match vendor {
        Vendor::Nvidia => CodeKind::Cuda,
        Vendor::Amd => CodeKind::Hip,
        Vendor::Intel => CodeKind::Sycl,
        // No draft has that vendor.
        Vendor::Apple => CodeKind::Build,
    }
}

pub(super) fn find(survey: &Survey) -> Vec<FoundTarget> {
    let mut vendors: Vec<Vendor> = Vendor::ON_LINUX
        .into_iter()
        .filter(|vendor| is_used(survey, *vendor))
        .collect();
    if vendors.is_empty()
        && survey
            .build_files()
            .any(|source| GPU_PACKAGE.is_match(&source.text))
    {
        vendors.push(Vendor::Nvidia);
    }
    vendors
        .into_iter()
        .map(|vendor| target(survey, vendor))
        .collect()
}

fn is_used(survey: &Survey, vendor: Vendor) -> bool {
    let kind = code_of(vendor);
    survey
        .paths
        .iter()
        .any(|path| paths::has_extension(path, kind))
        || survey
            .build_files()
            .any(|source| source.uses.contains(&kind) || !architectures(source, vendor).is_empty())
}

/// Takes the longest list from the most telling kind of file that has one, preferring those at the top.
fn target(survey: &Survey, vendor: Vendor) -> FoundTarget {
    let lists = survey
        .sources
        .iter()
        .map(|source| (source, architectures(source, vendor)));
    let lists: Vec<_> = lists.filter(|(_, list)| !list.is_empty()).collect();
    let mut best = lists
        .iter()
        .min_by_key(|(source, list)| (source.rank, source.path.contains('/'), Reverse(list.len())));
    // Presets are alternatives for one developer, so a longer list anywhere says more.
    if best.is_some_and(|(source, _)| source.path.ends_with("CMakePresets.json")) {
        best = lists.iter().min_by_key(|(_, list)| Reverse(list.len()));
    }
    let (archs_from, archs) = match best {
        Some((source, list)) => (Some(source.path.clone()), list.clone()),
        None => (
            None,
            common_choices(vendor)
                .iter()
                .map(|name| (*name).to_owned())
                .collect(),
        ),
    };
    let mut toolkits = toolkits(survey, vendor, &archs);
    let is_supported = |arch: &String| {
        let official = catalog::find(arch).and_then(|entry| entry.official.as_ref());
        official.is_none_or(|official| toolkits.iter().all(|it| official.includes(it)))
    };
    let (mut supported, mut unsupported): (Vec<_>, Vec<_>) =
        archs.iter().cloned().partition(is_supported);
    // Then the version that was found cannot be the one that the list is built with.
    if supported.is_empty() || unsupported.iter().any(|arch| arch.ends_with("-generic")) {
        (supported, unsupported, toolkits) = (archs, Vec::new(), Vec::new());
    }
    FoundTarget {
        vendor,
        archs: supported,
        archs_from,
        unsupported,
        toolkits,
    }
}

pub(super) fn common_choices(vendor: Vendor) -> &'static [&'static str] {
    match vendor {
        Vendor::Nvidia => &["sm_80", "sm_90"],
        Vendor::Amd => &["gfx90a", "gfx942"],
        Vendor::Intel => &["pvc"],
        Vendor::Apple => &["m1"],
    }
}

/// One name for each chip, in the catalog's order. A suffixed one wins, since it can do all that the plain one can.
/// A family's target stays beside it, since it is for other chips too.
fn architectures(source: &Source, vendor: Vendor) -> Vec<String> {
    let lists = NUMBER_LIST
        .captures_iter(&source.text)
        .filter_map(|found| found.name("list"));
    let numbers = lists.flat_map(|list| NUMBER.find_iter(list.as_bytes()));
    let names = NAME
        .captures_iter(&source.text)
        .filter_map(|found| found.iter().skip(1).flatten().next());
    let spellings = numbers
        .chain(names)
        .flat_map(|found| found.as_bytes().split(|byte| *byte == b','));
    let found: Vec<Arch> = spellings
        .filter_map(|spelling| Arch::parse(str::from_utf8(spelling).ok()?))
        .collect();
    let entries = catalog::architectures().filter(|entry| entry.vendor == vendor);
    let chosen = entries.flat_map(|entry| {
        let (family, own): (Vec<&Arch>, Vec<&Arch>) = found
            .iter()
            .filter(|arch| arch.is_known() && arch.chip() == entry.name)
            .partition(|arch| arch.suffix() == "f");
        let own = own.into_iter().max_by_key(|arch| arch.suffix().len());
        let own = own.filter(|arch| family.is_empty() || !arch.suffix().is_empty());
        own.into_iter().chain(family.first().copied())
    });
    chosen
        .map(|arch| format!("{}{}", arch.chip(), arch.suffix()))
        .collect()
}

/// The version that the project names most often in each of its two newest series of CUDA, or its newest of the
/// others, and more if some architecture would otherwise have no compiler.
fn toolkits(survey: &Survey, vendor: Vendor, archs: &[String]) -> Vec<Version> {
    let known = || {
        catalog::toolkits(vendor)
            .iter()
            .map(|toolkit| &toolkit.version)
    };
    let mut counts = BTreeMap::<&Version, usize>::new();
    for found in survey
        .sources
        .iter()
        .flat_map(|source| TOOLKIT.captures_iter(&source.text))
    {
        let (_, [name, version]) = found.extract();
        let version = known().find(|known| known.as_str().as_bytes() == version);
        if let Some(version) =
            version.filter(|_| name.eq_ignore_ascii_case(vendor.toolkit_name().as_bytes()))
        {
            *counts.entry(version).or_default() += 1;
        }
    }
    let counts: Vec<_> = counts.into_iter().collect();
    let series = counts
        .chunk_by(|(one, _), (other, _)| one.components().first() == other.components().first());
    let usual = series
        .rev()
        .filter_map(|series| series.iter().max_by_key(|(_, count)| *count));
    let mut chosen: Vec<&Version> = usual
        .take(if vendor == Vendor::Nvidia { 2 } else { 1 })
        .map(|(version, _)| *version)
        .collect();
    for arch in archs {
        if !chosen.is_empty()
            && !chosen
                .iter()
                .any(|version| catalog::compiles(arch, version))
        {
            let is_retired = catalog::find(arch).is_some_and(|entry| entry.last.is_some());
            let mut able = known().filter(|version| catalog::compiles(arch, version));
            chosen.extend(if is_retired {
                able.next_back()
            } else {
                able.next()
            });
        }
    }
    chosen.sort();
    chosen.into_iter().cloned().collect()
}
