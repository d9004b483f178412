//! What `weft login` saves.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::tidy;
use crate::exit::Failure;
use crate::settings;

#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    pub(super) url: String,
    pub(super) token: String,
}

impl Login {
    pub(crate) fn new(url: &str, token: &str) -> Self {
        Self {
            url: tidy(url).to_owned(),
            token: token.trim().to_owned(),
        }
    }

    /// Where it is saved, if it is.
    pub(crate) fn saved_at() -> Option<PathBuf> {
        Self::path().filter(|path| path.exists())
    }

    fn path() -> Option<PathBuf> {
        Some(settings::config_home()?.join("login.json"))
    }

    pub(super) fn load() -> Result<Option<Self>, Failure> {
        let Some(path) = Self::saved_at() else {
            return Ok(None);
        };
        serde_json::from_str(&settings::read_file(&path, settings::MAX_SECRET_BYTES)?).map_err(
            |_| {
                Failure::usage(format!(
                    "{} is damaged; run `weft login` again",
                    path.display()
                ))
            },
        )
    }

    /// Replaces the saved login, in a file that only its owner can read.
    pub(crate) fn save(&self) -> anyhow::Result<PathBuf> {
        let path =
            Self::path().context("HOME is not set, so there is nowhere to save the login")?;
        let write = || -> anyhow::Result<()> {
            let folder = path.parent().context("it has no folder")?;
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}
