//! Finds the folder that holds `postgres` and `initdb`.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::account::Account;
use super::download::Download;

const OLDEST: u32 = 14;
/// Folders that hold one folder for each version: where they are, and how those are named.
const VERSIONED: [(&str, &str); 2] = [("/usr/lib/postgresql", ""), ("/usr", "pgsql-")];

pub(super) struct ProgramFolders {
    /// If set, the only place looked in.
    pub chosen: Option<PathBuf>,
    pub usual: Vec<PathBuf>,
    pub download: Option<Download>,
}

impl ProgramFolders {
    pub(super) fn from_env() -> Self {
        let chosen = env::var_os("WEFT_POSTGRES_BIN")
            .filter(|folder| !folder.is_empty())
            .map(PathBuf::from);
        Self {
            chosen,
            usual: usual_folders(),
            download: Download::pinned(),
        }
    }

    /// Programs that `account` can run, of the major version `wanted` if data exists already.
    pub(super) async fn find(
        self,
        account: Account,
        wanted: Option<u32>,
    ) -> anyhow::Result<PathBuf> {
        if let Some(folder) = self.chosen {
            let folder = std::path::absolute(folder)?;
            check(&folder, account, wanted)
                .await
                .context("WEFT_POSTGRES_BIN names no usable Postgres")?;
            return Ok(folder);
        }
        let mut reasons = Vec::new();
        let earlier = self.download.as_ref().map(Download::programs);
        for folder in self
            .usual
            .into_iter()
            .chain(earlier)
            .filter(|folder| folder.join("initdb").exists())
        {
            match check(&folder, account, wanted).await {
                Ok(()) => return Ok(folder),
                Err(error) => reasons.push(error),
            }
        }
        let missing = |download: &Download| {
            wanted.is_none_or(|v| v == download.major) && !download.programs().exists()
        };
        if let Some(download) = self.download.filter(missing) {
            let fetched = async {
                download.fetch().await?;
                check(&download.programs(), account, wanted).await
            };
            match fetched.await {
                Ok(()) => return Ok(download.programs()),
                Err(error) => reasons.push(error),
            }
        }
        Err(anyhow!(
            "found no Postgres {}. Install it with `{}`, name its bin folder in WEFT_POSTGRES_BIN, or set \
             WEFT_DATABASE_URL{}",
            wanted.map_or_else(
                || format!("{OLDEST} or newer"),
                |major| format!("{major}, which made this data")
            ),
            install_command(wanted),
            reasons
                .iter()
                .map(|reason| format!("\n  {reason:#}"))
                .collect::<String>()
        ))
    }
}

async fn check(folder: &Path, account: Account, wanted: Option<u32>) -> anyhow::Result<()> {
    let program = folder.join("postgres");
    let name = program.display();
    let output = tokio::process::Command::from(account.command(&program))
        .arg("--version")
        .output()
        .await;
    let output = output.with_context(|| match account {
        Account::Own => format!("cannot run {name}"),
        Account::Other { uid, .. } => format!("cannot run {name} as user {uid}"),
    })?;
    let major = major_version(&String::from_utf8_lossy(&output.stdout)).with_context(|| {
        format!(
            "{name} does not run: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )
    })?;
    ensure!(
        wanted.map_or(major >= OLDEST, |wanted| major == wanted),
        "{name} is version {major}"
    );
    Ok(())
}

/// Reads the 15 from "postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)".
fn major_version(answer: &str) -> Option<u32> {
    answer
        .split_once("(PostgreSQL) ")?
        .1
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

fn usual_folders() -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    if let Ok(answer) = std::process::Command::new("pg_config")
        .arg("--bindir")
        .output()
    {
        folders.push(String::from_utf8_lossy(&answer.stdout).trim().into());
    }
    for (parent, prefix) in VERSIONED {
        let entries = Path::new(parent).read_dir().into_iter().flatten().flatten();
        let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        let mut versions: Vec<_> = named.map(|entry| entry.path().join("bin")).collect();
        versions.sort();
        folders.extend(versions.into_iter().rev());
    }
    folders.extend(env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("bin")));
    folders.extend(["/usr/local/pgsql/bin", "/opt/conda/bin", "/usr/bin"].map(PathBuf::from));
    folders.retain(|folder| folder.is_absolute());
    let mut seen = HashSet::new();
    folders.retain(|folder| seen.insert(folder.clone()));
    folders
}

fn install_command(wanted: Option<u32>) -> String {
    let version = |joint: &str| {
        wanted
            .map(|major| format!("{joint}{major}"))
            .unwrap_or_default()
    };
    let has = |program| which::which(program).is_ok();
    if has("apt-get") {
        format!("sudo apt-get install postgresql{}", version("-"))
    } else if has("dnf") {
        format!("sudo dnf install postgresql{}-server", version(""))
    } else {
        format!("conda install -c conda-forge postgresql{}", version("="))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_version_of_releases_and_betas() {
        assert_eq!(
            major_version("postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)\n"),
            Some(15)
        );
        assert_eq!(major_version("postgres (PostgreSQL) 18beta1\n"), Some(18));
        assert_eq!(major_version(""), None);
    }
}
