//! Reads the GPU code in what a job has made, and holds it against the cell's architectures.
//!
//! A job can write any bytes, so they are read in a helper process. Whatever time or memory they cost ends with it.

use std::collections::{BTreeMap, HashSet};
use std::fs::{File, Metadata};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use weft_binaries::Detail;
use weft_model::kernels::{BuiltKernel, GpuImage};
use weft_model::{KernelId, proof};
use weft_pipelines::Cell;
use weft_pipelines::text::some_of;
use weft_protocol::worker::MAX_KERNELS;

use super::inputs::since_1970;
use super::paths::Reach;
use super::selection::{self, Entry};
use crate::job::Fault;
use crate::platform;

/// Makes this program the helper.
pub(crate) const FLAG: &str = "--read-binaries";

const ADVICE: &str =
    "name what the job compiles in `binaries`, or write `binaries: []` if that is no GPU code";

/// The files that a job started with. They prove nothing while they stay as they came.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Given(HashSet<Version>);

/// Differs once a file has been written or replaced. Unlike a [`super::Stamp`], it outlasts a change of owner or name.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Version {
    inode: u64,
    modified: Duration,
}

impl Version {
    fn of(path: &Path, file: &Metadata) -> io::Result<Self> {
        Ok(Self {
            inode: platform::inode(path, file)?.number,
            modified: since_1970(file.modified()?),
        })
    }
}

impl Given {
    /// Notes how these files, of the commit and of the needs, stand now.
    pub(crate) fn note(files: impl Iterator<Item = PathBuf>) -> Self {
        let version = |path: PathBuf| Version::of(&path, &path.symlink_metadata().ok()?).ok();
        Self(files.filter_map(version).collect())
    }

    /// Whether the file at `path` is one of them, as it came.
    pub(crate) fn has(&self, path: &Path) -> bool {
        let version = path
            .symlink_metadata()
            .and_then(|file| Version::of(path, &file));
        version.is_ok_and(|version| self.0.contains(&version))
    }
}

/// Where the files of a job that passed are.
#[derive(Serialize, Deserialize)]
pub(crate) struct Search {
    pub cell: Cell,
    pub workspace: PathBuf,
    pub reach: Reach,
    pub given: Given,
}

/// What the files of a job that passed have shown.
#[derive(Default, Serialize, Deserialize)]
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
/// `program` is the helper. Blocks.
pub(crate) fn inspect(program: &Path, search: &Search) -> Result<Inspection, Fault> {
    let answer = ask_helper(program, search).unwrap_or_else(|error| {
        Err(Fault::Runner(format!(
            "the process that reads its files failed: {error}"
        )))
    });
    match answer {
        Err(Fault::Job(why) | Fault::Runner(why)) if search.cell.spec.binary_paths.is_none() => {
            Ok(Inspection {
                warnings: vec![format!("{why}; {ADVICE}")],
                kernels: None,
            })
        }
        answer => answer,
    }
}

fn ask_helper(program: &Path, search: &Search) -> io::Result<Result<Inspection, Fault>> {
    let (input, mut request) = io::pipe()?;
    let helper = Command::new(program)
        .arg(FLAG)
        .env_clear()
        .envs(platform::helper_variables())
        .stdin(input)
        .stdout(Stdio::piped())
        .spawn()?;
    // If the helper has gone, its exit status says more than this error would.
    request.write_all(&serde_json::to_vec(search)?).ok();
    drop(request);
    let output = helper.wait_with_output()?;
    if !output.status.success() {
        return Err(io::Error::other(output.status.to_string()));
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// The helper process: answers the one [`Search`] on its standard input.
pub(crate) fn serve() -> anyhow::Result<i32> {
    let search: Search = serde_json::from_reader(BufReader::new(io::stdin()))?;
    let cell = &search.cell;
    let answer = match &cell.spec.binary_paths {
        Some(paths) => search
            .read(paths, Detail::Fingerprints)
            .and_then(|found| prove(cell, found)),
        None => search
            .read(&cell.spec.artifacts, Detail::Figures)
            .map(|found| Inspection {
                warnings: Vec::from_iter(doubt(cell, &found)),
                kernels: None,
            }),
    };
    let mut output = BufWriter::new(io::stdout());
    serde_json::to_writer(&mut output, &answer)?;
    output.flush()?;
    Ok(0)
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
    if !found.unmatched.is_empty() {
        warnings.push(format!(
            "the job made nothing at {}; check `binaries`",
            some_of(&found.unmatched)
        ));
    }
    let kernels = Some(found.kernels).filter(|kernels| kernels.len() <= MAX_KERNELS);
    if kernels.is_none() {
        warnings.push(format!(
            "its kernels are not compared with the base's, since there are more than {MAX_KERNELS}; name fewer in `binaries`"
        ));
    }
    Ok(Inspection { warnings, kernels })
}

/// The warning for a cell with no `binaries`, whose artifacts are `found`.
fn doubt(cell: &Cell, found: &Found) -> Option<String> {
    // A test's artifacts are mostly its logs.
    if found.files == 0 || (found.images.is_empty() && cell.spec.gpus > 0) {
        return None;
    }
    let shortfall = proof::shortfall(cell, &found.images)?;
    Some(format!("its artifacts {shortfall}. Then {ADVICE}"))
}

#[derive(Default)]
struct Found {
    /// How many files the job has made there.
    files: usize,
    has_given_files: bool,
    /// The patterns that name nothing at all.
    unmatched: Vec<String>,
    /// Each with no more than its first kernel.
    images: Vec<GpuImage>,
    /// It stops growing once it is beyond the limit.
    kernels: BTreeMap<KernelId, BuiltKernel>,
}

impl Search {
    fn read(&self, patterns: &[String], detail: Detail) -> Result<Found, Fault> {
        // A link that a fork's job may not follow is only passed over here.
        let reach = if self.reach == Reach::Workspace {
            Reach::LinksOnly
        } else {
            self.reach
        };
        let mut found = Found::default();
        for pattern in patterns
            .iter()
            .filter(|it| patterns.len() > 1 && !it.starts_with('!'))
        {
            if selection::select(
                &self.workspace,
                std::slice::from_ref(pattern),
                Reach::LinksOnly,
                false,
            )
            .is_ok_and(|entries| entries.is_empty())
            {
                found.unmatched.push(pattern.clone());
            }
        }
        let mut seen = HashSet::new();
        for (name, entry) in selection::select(&self.workspace, patterns, reach, false)? {
            let Entry::Content(path) = entry else {
                continue;
            };
            let file = path.symlink_metadata()?;
            if !file.is_file() {
                continue;
            }
            let inode = platform::inode(&path, &file)?;
            if self.given.0.contains(&Version::of(&path, &file)?) {
                found.has_given_files = true;
            } else if seen.insert((inode.device, inode.number)) {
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
