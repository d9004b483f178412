//! Which other files of a commit a pipeline is made of. The caller reads them, since nothing here does I/O.

use serde::{Deserialize, Serialize};

use crate::glob::Globs;
use crate::read;

/// A file that a pipeline's `include` names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IncludedFile {
    /// From the repository's root.
    pub path: String,
    pub bytes: Vec<u8>,
}

/// A pipeline's `include`.
#[derive(Clone, Debug)]
pub struct Includes(Globs);

impl Includes {
    pub const MAX_FILES: usize = 256;
    /// Of all the included files together.
    pub const MAX_BYTES: usize = 4 << 20;

    /// None if the pipeline includes nothing, or is too broken to say.
    pub fn of(pipeline: &[u8]) -> Option<Self> {
        read::include_globs(pipeline).map(Self)
    }

    /// Reads those of `paths` that are included, in order. `read` gets a path and the most bytes to give.
    ///
    /// It stops just beyond the limits, so that parsing can refuse the pipeline by their names.
    pub fn collect<E>(
        &self,
        paths: impl IntoIterator<Item = String>,
        mut read: impl FnMut(&str, usize) -> Result<Vec<u8>, E>,
    ) -> Result<Vec<IncludedFile>, E> {
        let mut paths: Vec<String> = paths
            .into_iter()
            .filter(|path| self.0.matches(path))
            .collect();
        paths.sort();
        let (mut files, mut room) = (Vec::new(), Self::MAX_BYTES + 1);
        for path in paths.into_iter().take(Self::MAX_FILES + 1) {
            let bytes = read(&path, room)?;
            room = room.saturating_sub(bytes.len());
            files.push(IncludedFile { path, bytes });
            if room == 0 {
                break;
            }
        }
        Ok(files)
    }
}
