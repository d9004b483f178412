//! A pipeline as it lies in a commit, with the files that it includes.

use serde::{Deserialize, Serialize};
use weft_pipelines::{Diagnostics, IncludedFile, Includes, Pipeline};

use crate::objects::Objects;
use crate::{Error, Repository, Result, Sha};

/// More than the format allows, so that the parser sees an oversized file as one and refuses it.
const READ_LIMIT: usize = 2 << 20;
/// Starts the stored form of a pipeline of several files. No valid pipeline starts with a NUL.
const SEVERAL_FILES: &[u8] = b"\0weft files\0";

/// A pipeline that has not been parsed, and the name to give it in messages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PipelineFile {
    pub name: String,
    pub bytes: Vec<u8>,
    /// The files that its `include` names, in order of path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub included: Vec<IncludedFile>,
}

impl PipelineFile {
    /// Where a repository keeps its pipeline. The first that exists counts.
    pub const NAMES: [&str; 2] = [".weft.yml", ".weft.yaml"];

    /// A file whose includes have not been read.
    pub fn new(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            bytes,
            included: Vec::new(),
        }
    }

    pub fn parse(&self) -> Result<Pipeline, Diagnostics> {
        Pipeline::parse_with(&self.name, &self.bytes, &self.included)
    }

    /// Whether the two have the same content, whatever they are called.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        self.bytes == other.bytes && self.included == other.included
    }

    /// All its content as one value. A pipeline of one file is stored as that file.
    pub fn to_stored(&self) -> Vec<u8> {
        if self.included.is_empty() {
            return self.bytes.clone();
        }
        let included = self
            .included
            .iter()
            .flat_map(|file| [file.path.as_bytes(), &file.bytes]);
        let mut stored = SEVERAL_FILES.to_vec();
        for part in std::iter::once(&self.bytes[..]).chain(included) {
            stored.extend((part.len() as u64).to_be_bytes());
            stored.extend(part);
        }
        stored
    }

    /// Undoes [`Self::to_stored`], under the usual name. A damaged value gives a pipeline that does not parse.
    pub fn from_stored(stored: Vec<u8>) -> Self {
        let several = stored
            .strip_prefix(SEVERAL_FILES)
            .and_then(Self::from_parts);
        several.unwrap_or_else(|| Self::new(Self::NAMES[0], stored))
    }

    fn from_parts(mut rest: &[u8]) -> Option<Self> {
        let mut file = Self::new(Self::NAMES[0], take_part(&mut rest)?);
        while !rest.is_empty() {
            let path = String::from_utf8(take_part(&mut rest)?).ok()?;
            file.included.push(IncludedFile {
                path,
                bytes: take_part(&mut rest)?,
            });
        }
        Some(file)
    }
}

/// Takes a length, and that many bytes, off the start of `rest`.
fn take_part(rest: &mut &[u8]) -> Option<Vec<u8>> {
    let (length, after) = rest.split_first_chunk()?;
    let (part, after) = after.split_at_checked(u64::from_be_bytes(*length).try_into().ok()?)?;
    *rest = after;
    Some(part.to_vec())
}

impl Repository {
    /// When `text` first came into the pipeline of `commit`'s branch, in Unix seconds.
    pub fn first_in_pipeline(&self, commit: &Sha, text: &str) -> Result<Option<i64>> {
        let log = self.git("log").args([
            "--first-parent",
            "--no-patch",
            "--no-show-signature",
            "--format=%ct",
        ]);
        let included = self
            .read_pipeline(commit)?
            .map(|file| file.included)
            .unwrap_or_default();
        let times = log
            .arg(format!("-S{text}"))
            .args([commit.as_str(), "--"])
            .args(PipelineFile::NAMES)
            .args(included.iter().map(|file| &file.path))
            .text()?;
        Ok(times.lines().last().and_then(|time| time.parse().ok()))
    }

    /// The pipeline of `commit`. It may be a link to another file of the commit.
    pub fn read_pipeline(&self, commit: &Sha) -> Result<Option<PipelineFile>> {
        let mut objects = self.objects()?;
        let file = objects.pipeline(commit)?;
        file.map(|file| self.complete(file, commit, &mut objects))
            .transpose()
    }

    /// Gives a pipeline from elsewhere the files of `commit` that it includes, unless it has brought its own.
    pub fn with_includes(&self, file: PipelineFile, commit: &Sha) -> Result<PipelineFile> {
        self.complete(file, commit, &mut self.objects()?)
    }

    pub(crate) fn complete(
        &self,
        file: PipelineFile,
        commit: &Sha,
        objects: &mut Objects,
    ) -> Result<PipelineFile> {
        let Some(includes) = file
            .included
            .is_empty()
            .then(|| Includes::of(&file.bytes))
            .flatten()
        else {
            return Ok(file);
        };
        let listing = self.list_tree(commit)?;
        let paths = listing
            .entries()
            .filter(|entry| entry.submodule().is_none())
            .map(|entry| entry.path.to_string_lossy().into_owned())
            .filter(|path| !PipelineFile::NAMES.contains(&path.as_str()));
        // A link that leads nowhere, or out of the repository, reads as an empty file, which the parser refuses.
        let included = includes.collect(paths, |path, limit| {
            let found = objects.read(&format!("{commit}:{path}"), limit)?;
            Ok::<_, Error>(
                found
                    .filter(|it| it.is_blob)
                    .map(|it| it.bytes)
                    .unwrap_or_default(),
            )
        })?;
        Ok(PipelineFile { included, ..file })
    }
}

impl Objects {
    /// The top file alone.
    pub(crate) fn pipeline(&mut self, commit: &Sha) -> Result<Option<PipelineFile>> {
        for name in PipelineFile::NAMES {
            if let Some(file) = self
                .read(&format!("{commit}:{name}"), READ_LIMIT)?
                .filter(|file| file.is_blob)
            {
                return Ok(Some(PipelineFile::new(name, file.bytes)));
            }
        }
        match self.read(commit.as_str(), 0)? {
            Some(_) => Ok(None),
            None => Err(Error::Missing(format!("commit {commit}"))),
        }
    }
}
