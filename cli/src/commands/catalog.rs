//! `weft catalog`.

use std::collections::BTreeMap;

use serde::Serialize;
use weft_pipelines::catalog::{self, Architecture, Capability, Toolkit};
use weft_pipelines::text::some_of;
use weft_pipelines::{Selector, Vendor, Version};

use crate::exit::{Exit, Failure};
use crate::output::{Format, Table};

/// List the GPU architectures, capabilities and toolkits that Weft knows
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft catalog\n  weft catalog cdna\n  weft catalog has=fp8 cuda=12.4"
)]
pub(crate) struct Args {
    /// List only the architectures that match
    selector: Vec<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Catalog {
    architectures: Vec<&'static Architecture>,
    capabilities: BTreeMap<Vendor, &'static [Capability]>,
    toolkits: BTreeMap<Vendor, &'static [Toolkit]>,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let whole = args.selector.is_empty();
    let selector = if whole {
        "all".to_owned()
    } else {
        args.selector.join(" ")
    };
    let selector: Selector = selector.parse().map_err(Failure::usage)?;
    selector
        .require_no_result(&weft_pipelines::Names::default())
        .map_err(Failure::usage)?;
    let architectures: Vec<_> = catalog::architectures()
        .filter(|entry| selector.matches_architecture(entry))
        .collect();
    let vendors = || {
        Vendor::ALL
            .into_iter()
            .filter(|vendor| architectures.iter().any(|entry| entry.vendor == *vendor))
    };
    let found = Catalog {
        capabilities: vendors()
            .map(|vendor| (vendor, catalog::capabilities(vendor)))
            .collect(),
        toolkits: vendors()
            .map(|vendor| (vendor, catalog::toolkits(vendor)))
            .collect(),
        architectures,
    };
    args.format.show(&found, |found| match whole {
        true => format!(
            "{}\n{}\n{}",
            found.architectures(),
            found.capabilities(),
            cuda_toolkits()
        ),
        false => found.architectures().to_string(),
    })?;
    Ok(if found.architectures.is_empty() {
        Exit::No
    } else {
        Exit::Yes
    })
}

impl Catalog {
    fn architectures(&self) -> Table<6> {
        let rows = self.architectures.iter().map(|entry| {
            let suffixes = entry
                .suffixes
                .iter()
                .map(|(name, suffix)| format!("{name} from {}", suffix.first));
            let former = entry
                .formerly
                .iter()
                .map(|former| format!("{} up to {}", former.name, former.last));
            let variants = some_of(suffixes.chain(former).chain(entry.aliases.iter().cloned()));
            let family = entry.families.first().cloned().unwrap_or_default();
            [
                entry.name.clone(),
                entry.vendor.to_string(),
                family,
                toolkits_of(entry),
                variants,
                some_of(&entry.products),
            ]
        });
        Table::of(
            ["ARCH", "VENDOR", "FAMILY", "TOOLKITS", "ALSO", "PRODUCTS"],
            rows,
            "No known architecture matches.",
        )
    }

    fn capabilities(&self) -> Table<4> {
        let all = self
            .capabilities
            .iter()
            .flat_map(|(vendor, all)| all.iter().map(move |it| (*vendor, it)));
        let rows = all.map(|(vendor, capability)| {
            let name = format!("has={}", capability.name);
            [
                name,
                catalog::architectures_with(vendor, capability),
                or_blank(&capability.ptx),
                capability.about.clone(),
            ]
        });
        Table::of(["CAPABILITY", "ARCHITECTURES", "PTX", "MEANING"], rows, "")
    }
}

fn toolkits_of(entry: &Architecture) -> String {
    let title = entry.vendor.toolkit_title();
    match (&entry.first, &entry.last, &entry.official) {
        (Some(first), Some(last), _) => format!("{title} {first} to {last}"),
        (Some(first), None, _) => format!("{title} from {first}"),
        (None, Some(last), _) => format!("{title} up to {last}"),
        (None, None, Some(official)) => format!("any; official {official}"),
        (None, None, None) => "any".to_owned(),
    }
}

fn cuda_toolkits() -> Table<4> {
    let rows = catalog::toolkits(Vendor::Nvidia).iter().map(|toolkit| {
        let for_binaries = catalog::min_driver(Vendor::Nvidia, &toolkit.version);
        [
            toolkit.version.to_string(),
            or_blank(&toolkit.ptx),
            or_blank(&for_binaries),
            or_blank(&toolkit.driver),
        ]
    });
    Table::of(
        ["CUDA", "PTX", "DRIVER FOR BINARIES", "DRIVER FOR PTX"],
        rows,
        "",
    )
}

fn or_blank(version: &Option<Version>) -> String {
    version.as_ref().map(Version::to_string).unwrap_or_default()
}
