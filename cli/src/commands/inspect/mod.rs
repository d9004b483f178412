//! `weft inspect`.

mod gpus;
mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;
use walkdir::WalkDir;
use weft_binaries::Detail;
use weft_model::kernels::{BuiltKernel, GpuImage, ImageKind, KernelChange, compare};

use crate::exit::{Exit, Failure};
use crate::output::Format;
use gpus::Gpus;

/// Show the GPU code in programs, libraries, objects, archives and wheels
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  weft inspect dist/kernels.whl\n  weft inspect build --against ../main/build"
)]
pub(crate) struct Args {
    /// Files, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Show what changed since this earlier build
    #[arg(long, value_name = "PATH")]
    against: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Inspection<'a> {
    images: &'a [GpuImage],
    files: Vec<HoldingFile<'a>>,
    #[serde(flatten)]
    difference: Option<Difference>,
}

/// A file, or a member of an archive, that holds GPU code.
#[derive(Serialize)]
struct HoldingFile<'a> {
    file: &'a str,
    #[serde(skip)]
    images: &'a [GpuImage],
    #[serde(flatten)]
    gpus: Gpus,
}

#[derive(Serialize)]
struct Difference {
    changed: BTreeSet<String>,
    added: BTreeSet<String>,
    removed: BTreeSet<String>,
    changes: Vec<KernelChange>,
    /// The architectures whose variables or constants differ.
    data_changed: Vec<String>,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let detail = if args.format.json || args.against.is_some() {
        Detail::Fingerprints
    } else {
        Detail::Figures
    };
    let images = read_all(&args.paths, detail)?;
    let earlier = args.against.map(|path| read_all(&[path], detail));
    let earlier = earlier.transpose()?;
    let files = images.chunk_by(|one, next| one.file == next.file);
    let files = files.map(|images| HoldingFile {
        file: &images[0].file,
        images,
        gpus: Gpus::that_run(images),
    });
    let inspection = Inspection {
        images: &images,
        files: files.collect(),
        difference: earlier.map(|earlier| Difference::between(&earlier, &images)),
    };
    args.format.show(&inspection, |inspection| inspection)?;
    Ok(Exit::Yes)
}

/// Links inside a folder are not followed, so a library counts once, whatever other names it has.
fn read_all(paths: &[PathBuf], detail: Detail) -> Result<Vec<GpuImage>, Failure> {
    let mut images = Vec::new();
    for path in paths {
        let shown = path.display();
        match path.metadata() {
            Ok(found) if found.is_file() => images.extend(read_file(path, detail)?),
            Ok(found) if found.is_dir() => {
                for entry in WalkDir::new(path).sort_by_file_name() {
                    let entry = entry.with_context(|| format!("{shown} could not be searched"))?;
                    if entry.file_type().is_file() {
                        images.extend(read_file(entry.path(), detail)?);
                    }
                }
            }
            Ok(_) => return Err(Failure::usage(format!("{shown} is not a file or a folder"))),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(Failure::usage(format!("{shown} does not exist")));
            }
            Err(error) => Err(error).context(format!("{shown} could not be read"))?,
        }
    }
    Ok(images)
}

fn read_file(path: &Path, detail: Detail) -> Result<Vec<GpuImage>, Failure> {
    let name = path.to_string_lossy();
    let file = File::open(path).with_context(|| format!("{name} could not be read"))?;
    weft_binaries::read(&name, file, detail).map_err(|error| match error.is_io() {
        true => error.into(),
        false => Failure::usage(error),
    })
}

impl Difference {
    fn between(before: &[GpuImage], after: &[GpuImage]) -> Self {
        let changes = compare(&BuiltKernel::all_in(before), &BuiltKernel::all_in(after));
        let names = |was_there: bool, is_there: bool| {
            let alike = changes.iter().filter(|change| {
                change.before.is_some() == was_there && change.after.is_some() == is_there
            });
            alike.map(|change| change.name.clone()).collect()
        };
        let old_data = data_by_arch(before);
        let data_changed = data_by_arch(after)
            .into_iter()
            .filter(|(arch, data)| old_data.get(arch).is_some_and(|old| old != data))
            .map(|(arch, _)| arch.to_owned());
        Self {
            changed: names(true, true),
            added: names(false, true),
            removed: names(true, false),
            data_changed: data_changed.collect(),
            changes,
        }
    }
}

fn data_by_arch(images: &[GpuImage]) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut by_arch: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for image in images {
        if image.kind == ImageKind::Machine {
            let hashes = by_arch.entry(&image.arch).or_default();
            hashes.extend(image.data.as_deref());
        }
    }
    by_arch
}
