use serde::{Deserialize, Serialize};

use crate::objects::Objects;
use crate::{Error, Repository, Result, Sha};

/// More than the format allows, so that the parser sees an oversized file as one and refuses it.
const READ_LIMIT: usize = 2 << 20;

/// A pipeline that has not been parsed, and the name to give it in messages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PipelineFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl PipelineFile {
    /// Where a repository keeps its pipeline. The first that exists counts.
    pub const NAMES: [&str; 2] = [".weft.yml", ".weft.yaml"];
}

impl Repository {
    /// When `text` first came into the pipeline file of `commit`'s branch, in Unix seconds.
    pub fn first_in_pipeline(&self, commit: &Sha, text: &str) -> Result<Option<i64>> {
        let log = self.git("log").args([
            "--first-parent",
            "--no-patch",
            "--no-show-signature",
            "--format=%ct",
        ]);
        let times = log
            .arg(format!("-S{text}"))
            .args([commit.as_str(), "--"])
            .args(PipelineFile::NAMES)
            .text()?;
        Ok(times.lines().last().and_then(|time| time.parse().ok()))
    }

    /// The pipeline of `commit`. It may be a link to another file of the commit.
    pub fn read_pipeline(&self, commit: &Sha) -> Result<Option<PipelineFile>> {
        self.objects()?.pipeline(commit)
    }
}

impl Objects {
    pub(crate) fn pipeline(&mut self, commit: &Sha) -> Result<Option<PipelineFile>> {
        for name in PipelineFile::NAMES {
            if let Some(file) = self
                .read(&format!("{commit}:{name}"), READ_LIMIT)?
                .filter(|file| file.is_blob)
            {
                return Ok(Some(PipelineFile {
                    name: name.to_owned(),
                    bytes: file.bytes,
                }));
            }
        }
        match self.read(commit.as_str(), 0)? {
            Some(_) => Ok(None),
            None => Err(Error::Missing(format!("commit {commit}"))),
        }
    }
}
