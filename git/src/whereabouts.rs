//! Where a clone is, and where it comes from. Any version of git can tell, so a client of the server needs no newer one.

use std::path::Path;

use crate::Result;
use crate::command::Git;

pub struct Whereabouts {
    /// The top of its working tree, or the repository itself if it is bare.
    pub folder: String,
    /// The name and the URL of each, in the order of the settings.
    pub remotes: Vec<(String, String)>,
}

impl Whereabouts {
    /// Of the clone that holds `path`.
    pub fn of(path: &Path) -> Result<Self> {
        let git = |name| Git::new(name).in_folder(path);
        let top = git("rev-parse")
            .arg("--show-toplevel")
            .text()
            .ok()
            .filter(|top| !top.is_empty());
        let folder = top.map_or_else(|| git("rev-parse").arg("--absolute-git-dir").text(), Ok)?;
        let list = git("config")
            .args(["--null", "--get-regexp", r"^remote\..*\.url$"])
            .optional_text()?;
        let remote = |setting: &str| {
            let (key, url) = setting.split_once('\n')?;
            Some((
                key.strip_prefix("remote.")?
                    .strip_suffix(".url")?
                    .to_owned(),
                url.to_owned(),
            ))
        };
        Ok(Self {
            folder,
            remotes: list
                .unwrap_or_default()
                .split('\0')
                .filter_map(remote)
                .collect(),
        })
    }
}
