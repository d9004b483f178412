//! An inspection as people read it.

use std::cmp::Reverse;
use std::fmt;

use indicatif::HumanBytes;
use itertools::Itertools;
use weft_model::kernels::{GpuImage, ImageKind};
use weft_pipelines::{Vendor, catalog};

use super::{Difference, HoldingFile, Inspection};
use crate::output::kernels::{self, figure};
use crate::output::style::{BOLD, paint};
use crate::output::{Table, Text, count};

/// How many of the kernels that spill are shown.
const SHOWN_SPILLS: usize = 20;

impl fmt::Display for Inspection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.images.is_empty() {
            writeln!(f, "No GPU code was found.\n")?;
        }
        if let Some(difference) = &self.difference {
            write!(f, "{difference}")?;
            return write_uncompared(f, self.images);
        }
        for file in &self.files {
            writeln!(f, "{file}")?;
        }
        write_spills(f, self.images)
    }
}

impl fmt::Display for HoldingFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let groups = self
            .images
            .iter()
            .into_group_map_by(|image| (image.vendor, &image.arch, form(image)));
        let groups = groups
            .into_iter()
            .sorted_by_cached_key(|((vendor, arch, form), _)| {
                (catalog::arch_order(Some(*vendor), Some(arch)), form.clone())
            });
        let rows = groups.map(|((vendor, arch, form), images)| {
            let are_listed = vendor != Vendor::Intel
                && matches!(images[0].kind, ImageKind::Machine | ImageKind::Ptx);
            let kernels: usize = images.iter().map(|image| image.kernels.len()).sum();
            [
                Text(arch).to_string(),
                form,
                figure(kernels.try_into().ok().filter(|_| are_listed)),
                HumanBytes(images.iter().map(|image| image.bytes).sum()).to_string(),
            ]
        });
        let table = Table::of(["ARCH", "FORM", "KERNELS", "SIZE"], rows, "");
        write!(f, "{}\n{table}", paint(BOLD, Text(self.file)))?;
        let direct = &self.gpus.runs_on;
        let through_ptx = &self.gpus.runs_on_through_ptx;
        if !direct.is_empty() {
            writeln!(f, "Runs on {}.", with_products(direct))?;
        }
        if !through_ptx.is_empty() {
            writeln!(
                f,
                "Its PTX can be compiled for {}.",
                with_products(through_ptx)
            )?;
        }
        Ok(())
    }
}

fn form(image: &GpuImage) -> String {
    let form = match image.kind {
        ImageKind::Machine => "machine code",
        ImageKind::Ptx => "PTX",
        ImageKind::LtoIr => "LTO-IR",
        ImageKind::Bitcode => "bitcode",
        ImageKind::Spirv => "SPIR-V",
        ImageKind::Elsewhere => "stored in another file",
        ImageKind::Other => "unknown",
    };
    match &image.source_arch {
        Some(source) => format!("{form} from {source}'s source"),
        None => form.to_owned(),
    }
}

/// "sm_80 (A100), sm_88".
fn with_products(chips: &[String]) -> String {
    let product = |chip| catalog::find(chip)?.products.first();
    let mut named = chips.iter().map(|chip| match product(chip) {
        Some(product) => format!("{} ({product})", Text(chip)),
        None => Text(chip).to_string(),
    });
    named.join(", ")
}

fn write_spills(f: &mut fmt::Formatter, images: &[GpuImage]) -> fmt::Result {
    let machine_code = images.iter().filter(|it| it.kind == ImageKind::Machine);
    let all = machine_code.flat_map(|image| {
        let kernels = image.kernels.iter();
        kernels.map(|kernel| (&image.arch, &kernel.name, kernel.figures))
    });
    if all.clone().next().is_none() {
        return Ok(());
    }
    let unknown = all.clone().filter(|(.., figures)| figures.spills.is_none());
    let unknown = unknown.unique().count();
    let spilling = all
        .filter(|(.., figures)| figures.is_spilling())
        .unique()
        .sorted_by_key(|(.., figures)| Reverse(figures.spills))
        .collect_vec();
    let rows = spilling.iter().map(|(arch, name, figures)| {
        [
            Text(arch).to_string(),
            figure(figures.spills),
            figure(figures.registers),
            figure(figures.stack),
            kernels::name(name),
        ]
    });
    let headings = ["ARCH", "SPILLS", "REGISTERS", "STACK", "KERNEL THAT SPILLS"];
    let if_none = match unknown {
        0 => "No kernel spills.",
        _ => "No kernel is known to spill.",
    };
    let table = Table::of(headings, rows.take(SHOWN_SPILLS), if_none);
    write!(f, "{table}")?;
    if spilling.len() > SHOWN_SPILLS {
        let more = spilling.len() - SHOWN_SPILLS;
        writeln!(f, "And {more} more, which --json lists.")?;
    }
    if unknown > 0 {
        let kernels = count(unknown, "kernel");
        writeln!(
            f,
            "For {kernels} with a stack, the file does not say whether it holds spills."
        )?;
    }
    Ok(())
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", kernels::changes(&self.changes))?;
        if !self.data_changed.is_empty() {
            let archs = self.data_changed.iter().map(|arch| Text(arch)).join(", ");
            writeln!(f, "Module data changed for {archs}.")?;
        }
        Ok(())
    }
}

/// Names the architectures of which a comparison says nothing, so that its silence is not taken for no change.
fn write_uncompared(f: &mut fmt::Formatter, images: &[GpuImage]) -> fmt::Result {
    let is_compared =
        |image: &&GpuImage| image.kind == ImageKind::Machine && image.vendor != Vendor::Intel;
    let compared = images.iter().filter(is_compared).map(|image| &image.arch);
    let compared = compared.unique().collect_vec();
    let others = images.iter().filter(|it| !compared.contains(&&it.arch));
    let others = others.map(|image| format!("{} ({})", Text(&image.arch), form(image)));
    match others.unique().join(", ").as_str() {
        "" => Ok(()),
        others => writeln!(f, "Not compared: {others}."),
    }
}
