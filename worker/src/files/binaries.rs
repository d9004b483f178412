//! Reads the GPU code in what a job has made, and holds it against the cell's architectures.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use weft_binaries::Detail;
use weft_model::kernels::{BuiltKernel, GpuImage};
use weft_model::{KernelId, proof};
use weft_pipelines::Cell;
use weft_pipelines::text::some_of;
use weft_protocol::worker::MAX_KERNELS;

use super::paths::Reach;
use super::selection::{self, Entry};
use crate::job::Fault;

/// The files that a job started with, by their real paths. They prove nothing while they stay as they came.
#[derive(Default)]
pub(crate) struct Given(HashMap<PathBuf, Version>);

/// Differs once a file has been written or replaced. Unlike a [`super::Stamp`], it outlasts a change of owner.
#[derive(PartialEq, Eq)]
struct Version {
    inode: u64,
    modified: (i64, i64),
}

impl From<&Metadata> for Version {
    fn from(file: &Metadata) -> Self {
        Self {
            inode: file.ino(),
            modified: (file.mtime(), file.mtime_nsec()),
        }
    }
}

impl Given {
    /// Notes how these files, of the commit and of the needs, stand now.
    pub(crate) fn note(files: impl Iterator<Item = PathBuf>) -> Self {
        let versions = files.filter_map(|path| {
            let version = Version::from(&path.symlink_metadata().ok()?);
            Some((path, version))
        });
        Self(versions.collect())
    }

    fn has(&self, path: &Path, now: &Metadata) -> bool {
        self.0.get(path) == Some(&Version::from(now))
    }
}

/// What the files of a job that passed have shown.
#[derive(Default)]
pub(crate) struct Inspection {
    pub warnings: Vec<String>,
    /// To compare with the base's.
    pub kernels: Option<BTreeMap<KernelId, BuiltKernel>>,
}

/// Whether the files of the cell's job are searched for GPU code.
pub(crate) fn are_searched(cell: &Cell) -> bool {
    match &cell.spec.binary_paths {
        Some(paths) => !paths.is_empty(),
        None => !cell.archs.is_empty() && !cell.spec.artifacts.is_empty(),
    }
}

/// Fails a cell whose `binaries` lack one of its architectures. Without that key, its artifacts can only earn a warning.
pub(crate) fn inspect(
    cell: &Cell,
    workspace: &Path,
    reach: Reach,
    given: &Given,
) -> Result<Inspection, Fault> {
    let search = Search {
        workspace,
        reach,
        given,
    };
    match &cell.spec.binary_paths {
        Some(paths) => prove(cell, search.read(paths, Detail::Fingerprints)?),
        None => Ok(Inspection {
            warnings: Vec::from_iter(doubt(
                cell,
                search.read(&cell.spec.artifacts, Detail::Figures),
            )),
            kernels: None,
        }),
    }
}

fn prove(cell: &Cell, found: Found) -> Result<Inspection, Fault> {
    let paths = some_of(cell.spec.binaries());
    if found.files == 0 {
        return Err(Fault::Job(match found.has_given_files {
            true => format!(
                "the job made nothing at {paths}: what is there came with its checkout or its needs; check `binaries`"
            ),
            false => format!("the job made nothing at {paths}; check `binaries`"),
        }));
    }
    if let Some(shortfall) = proof::shortfall(cell, &found.images) {
        return Err(Fault::Job(format!("its binaries ({paths}) {shortfall}")));
    }
    let mut warnings = Vec::from_iter(proof::older_source_paths(cell, &found.images));
    let kernels = Some(found.kernels).filter(|kernels| kernels.len() <= MAX_KERNELS);
    if kernels.is_none() {
        warnings.push(format!(
            "its kernels are not compared with the base's, since there are more than {MAX_KERNELS}; name fewer in `binaries`"
        ));
    }
    Ok(Inspection { warnings, kernels })
}

/// The warning for a cell with no `binaries`, whose artifacts are `found`.
fn doubt(cell: &Cell, found: Result<Found, Fault>) -> Option<String> {
    const ADVICE: &str =
        "name what the job compiles in `binaries`, or write `binaries: []` if that is no GPU code";
    match found {
        // A test's artifacts are mostly its logs.
        Ok(found) if found.files == 0 || (found.images.is_empty() && cell.spec.gpus > 0) => None,
        Ok(found) => proof::shortfall(cell, &found.images)
            .map(|shortfall| format!("its artifacts {shortfall}. Then {ADVICE}")),
        Err(Fault::Job(why) | Fault::Runner(why)) => Some(format!("{why}; {ADVICE}")),
        Err(Fault::Stopped) => None,
    }
}

struct Search<'a> {
    workspace: &'a Path,
    reach: Reach,
    given: &'a Given,
}

#[derive(Default)]
struct Found {
    /// How many files the job has made there.
    files: usize,
    has_given_files: bool,
    /// Each with no more than its first kernel.
    images: Vec<GpuImage>,
    /// It stops growing once it is beyond the limit.
    kernels: BTreeMap<KernelId, BuiltKernel>,
}

impl Search<'_> {
    fn read(&self, patterns: &[String], detail: Detail) -> Result<Found, Fault> {
        // A link that a fork's job may not follow is only passed over here.
        let reach = if self.reach == Reach::Workspace {
            Reach::LinksOnly
        } else {
            self.reach
        };
        let mut found = Found::default();
        let mut seen = HashSet::new();
        for (name, entry) in selection::select(self.workspace, patterns, reach, false)? {
            let Entry::Content(path) = entry else {
                continue;
            };
            let file = path.symlink_metadata()?;
            if !file.is_file() {
                continue;
            }
            if self.given.has(&path, &file) {
                found.has_given_files = true;
            } else if seen.insert((file.dev(), file.ino())) {
                found.add(read_file(&name.to_string_lossy(), &path, detail)?, detail);
            }
        }
        Ok(found)
    }
}

fn read_file(name: &str, path: &Path, detail: Detail) -> Result<Vec<GpuImage>, Fault> {
    let file =
        File::open(path).map_err(|error| Fault::Job(format!("{name} cannot be read: {error}")))?;
    weft_binaries::read(name, file, detail).map_err(|error| match error.is_io() {
        true => Fault::Runner(error.to_string()),
        false => Fault::Job(error.to_string()),
    })
}

impl Found {
    fn add(&mut self, images: Vec<GpuImage>, detail: Detail) {
        self.files += 1;
        if detail == Detail::Fingerprints && self.kernels.len() <= MAX_KERNELS {
            let kernels = BuiltKernel::all_in(&images).into_iter();
            self.kernels
                .extend(kernels.map(|kernel| (kernel.id(), kernel)));
        }
        for mut image in images {
            image.kernels.truncate(1);
            image.kernels.shrink_to_fit();
            self.images.push(image);
        }
    }
}
