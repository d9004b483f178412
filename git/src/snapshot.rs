//! Gives out one commit without its history, and says where its submodules and LFS files come from.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use crate::tree::Listing;
use crate::{Repository, Result, Sha};

/// A submodule, as one commit of its parent records it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submodule {
    pub path: String,
    pub commit: Sha,
    /// As `.gitmodules` has it, so it may be relative.
    pub url: Option<String>,
}

/// What git stores in place of an LFS file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LfsPointer {
    sha256: Sha,
    pub size: u64,
}

impl LfsPointer {
    pub const MAX_BYTES: usize = 1024;

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes)
            .ok()
            .filter(|text| text.len() < Self::MAX_BYTES)?;
        let value = |key| {
            text.lines()
                .find_map(|line| line.strip_prefix(key))
                .map(str::trim)
        };
        value("version https://")?;
        let sha256 = value("oid sha256:")
            .filter(|oid| oid.len() == 64)?
            .parse()
            .ok()?;
        Some(Self {
            sha256,
            size: value("size ")?.parse().ok()?,
        })
    }

    /// The content's SHA-256, in hexadecimal.
    pub fn oid(&self) -> &str {
        self.sha256.as_str()
    }
}

impl Repository {
    /// Writes a pack of `commit` and its files, less what the commits in `have` hold. It reveals no other commit.
    pub fn write_snapshot(&self, commit: &Sha, have: &[Sha], pack: &mut impl Write) -> Result<()> {
        let mut request = format!("--shallow {commit}\n{commit}\n");
        if !have.is_empty() {
            let mut objects = self.objects()?;
            for tree in have.iter().filter_map(|known| objects.tree(known).ok()) {
                request += &format!("^{tree}\n");
            }
        }
        // The pack is used once, so looking for new deltas would cost more than it saves.
        let git = self.pack_objects().args(["--window=0", "--compression=1"]);
        git.config("core.packedGitWindowSize", "16m")
            .config("core.packedGitLimit", "64m")
            .stream(&request, pack)
    }

    /// The submodule that is at `path` in `commit`, or that holds it.
    pub fn submodule_holding(&self, commit: &Sha, path: &str) -> Result<Option<Submodule>> {
        if !could_be_in_tree(path) {
            return Ok(None);
        }
        let prefixes: Vec<&str> = path
            .match_indices('/')
            .map(|(end, _)| &path[..end])
            .chain([path])
            .collect();
        let listing = self
            .git("ls-tree")
            .args(["-z", "--full-tree", commit.as_str(), "--"])
            .args(&prefixes)
            .run()?;
        let listing = Listing(listing);
        let mut links = listing
            .entries()
            .filter_map(|entry| Some((entry.path.to_str()?.to_owned(), entry.submodule()?)));
        let Some((path, recorded)) = links.find(|(path, _)| prefixes.contains(&path.as_str()))
        else {
            return Ok(None);
        };
        Ok(Some(Submodule {
            commit: recorded,
            url: self.submodule_urls(commit)?.remove(&path),
            path,
        }))
    }

    /// The addresses in a commit's `.gitmodules`, by path. A file that is missing or broken holds none.
    pub fn submodule_urls(&self, commit: &Sha) -> Result<BTreeMap<String, String>> {
        self.submodule_setting(commit, "url")
    }

    /// One setting of each submodule that has it, by path.
    pub(crate) fn submodule_setting(
        &self,
        commit: &Sha,
        name: &str,
    ) -> Result<BTreeMap<String, String>> {
        const MAX_BYTES: usize = 1 << 20;
        // Not through `--blob`, with which git stumbles over a byte order mark.
        let file = self
            .objects()?
            .read(&format!("{commit}:.gitmodules"), MAX_BYTES)?;
        let list = self
            .git("config")
            .args(["--null", "--list", "--no-includes", "--file=-"]);
        let settings = list
            .stdin(file.map(|file| file.bytes).unwrap_or_default())
            .output()?
            .stdout;
        let settings = String::from_utf8_lossy(&settings);
        let settings: BTreeMap<&str, &str> = settings
            .split('\0')
            .filter_map(|pair| pair.split_once('\n'))
            .collect();
        let by_path = settings.iter().filter_map(|(key, path)| {
            let value = settings.get(format!("{}.{name}", key.strip_suffix(".path")?).as_str())?;
            Some((path.trim_end_matches('/').to_owned(), (*value).to_owned()))
        });
        Ok(by_path.collect())
    }

    pub fn lfs_pointer(&self, commit: &Sha, path: &str) -> Result<Option<LfsPointer>> {
        if !could_be_in_tree(path) {
            return Ok(None);
        }
        let file = self
            .objects()?
            .read(&format!("{commit}:{path}"), LfsPointer::MAX_BYTES)?;
        Ok(file.and_then(|file| LfsPointer::parse(&file.bytes)))
    }

    /// Where git-lfs keeps the pointer's content in this repository, if it has it.
    pub fn lfs_object(&self, pointer: &LfsPointer) -> PathBuf {
        let oid = pointer.oid();
        self.common_dir()
            .join("lfs/objects")
            .join(&oid[..2])
            .join(&oid[2..4])
            .join(oid)
    }
}

/// Git fails on any other path, where it would only miss one that is absent.
fn could_be_in_tree(path: &str) -> bool {
    !path.contains('\0') && !path.split('/').any(|part| matches!(part, "" | "." | ".."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_pointer_is_a_pointer() {
        let oid = "ab".repeat(32);
        let text = format!(
            "version https://git-lfs.github.com/spec/v1\r\noid sha256:{oid}\r\nsize 12\r\n"
        );
        let pointer = LfsPointer::parse(text.as_bytes()).unwrap();
        assert_eq!((pointer.oid(), pointer.size), (oid.as_str(), 12));
        for broken in [
            text.replace("abab", "../."),
            text.replace("12", "-1"),
            text.replace("version", "#"),
        ] {
            assert_eq!(LfsPointer::parse(broken.as_bytes()), None, "{broken}");
        }
    }
}
