//! Refuses the names that this system cannot hold, or would take for one another, before a file is lost by them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::platform;

/// Windows opens a device for these, with any extension.
const DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

/// The names in one tree of files so far.
#[derive(Default)]
pub(crate) struct Names {
    ignores_case: bool,
    is_for_windows: bool,
    /// Each path as it is spelled and whether it is a folder's, by that path in lower case.
    taken: HashMap<String, (String, bool)>,
    /// The folders whose content on disk is among them.
    listed: HashSet<PathBuf>,
}

/// Whether the error is about a name or a link, and so would be the same on every runner of this system.
pub(crate) fn is_refusal(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::InvalidFilename
}

pub(super) fn refusal(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidFilename, why)
}

impl Names {
    pub(super) fn of_this_system() -> Self {
        Self {
            ignores_case: platform::ignores_case(),
            is_for_windows: platform::HAS_WINDOWS_NAMES,
            ..Self::default()
        }
    }

    /// Takes the next name, with `/` between its parts, or says why it cannot be written. Two folders whose names differ
    /// only by case become one, which loses nothing.
    pub(super) fn admit(&mut self, name: &Path, is_folder: bool) -> Result<(), String> {
        if !self.ignores_case {
            return Ok(());
        }
        let name = name.to_string_lossy();
        let parts: Vec<&str> = name
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        for (index, part) in parts.iter().enumerate() {
            if let Some(flaw) = windows_flaw(part).filter(|_| self.is_for_windows) {
                return Err(format!(
                    "Windows cannot have a file named {name:?}, which {flaw}; rename it"
                ));
            }
            let (path, is_folder) = (
                parts[..=index].join("/"),
                is_folder || index + 1 < parts.len(),
            );
            let (other, other_is_folder) = self
                .taken
                .entry(path.to_lowercase())
                .or_insert((path.clone(), is_folder));
            if *other != path && !(is_folder && *other_is_folder) {
                return Err(format!(
                    "{other} and {path} differ only by case, so on this system one would replace the other; rename one"
                ));
            }
        }
        Ok(())
    }

    /// The same for an archive's entry, which is to join the files that are in `root` already.
    pub(super) fn admit_entry(
        &mut self,
        root: &Path,
        entry: &tar::Entry<impl Read>,
    ) -> io::Result<()> {
        if !self.ignores_case {
            return Ok(());
        }
        let name = entry.path()?;
        for folder in name
            .ancestors()
            .skip(1)
            .filter(|folder| super::paths::is_downward(folder))
        {
            if self.listed.insert(folder.to_owned()) {
                self.learn(root, folder);
            }
        }
        self.admit(&name, entry.header().entry_type().is_dir())
            .map_err(refusal)
    }

    fn learn(&mut self, root: &Path, folder: &Path) {
        for found in fs::read_dir(root.join(folder))
            .into_iter()
            .flatten()
            .flatten()
        {
            let path = super::paths::with_slashes(&super::paths::joined(
                folder,
                found.file_name().as_ref(),
            ));
            let is_folder = found.file_type().is_ok_and(|kind| kind.is_dir());
            self.taken
                .entry(path.to_lowercase())
                .or_insert((path, is_folder));
        }
    }
}

fn windows_flaw(part: &str) -> Option<String> {
    let stem = part
        .split('.')
        .next()
        .unwrap_or(part)
        .trim_end()
        .to_lowercase();
    let is_port = matches!(
        stem.as_bytes(),
        [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
    );
    match part
        .chars()
        .find(|c| *c < ' ' || r#"<>:"\|?*"#.contains(*c))
    {
        Some(character) => Some(format!("holds {character:?}")),
        None if part.ends_with(['.', ' ']) => Some("ends in a dot or a space".to_owned()),
        None if is_port || DEVICES.contains(&stem.as_str()) => {
            Some(format!("names the device {}", stem.to_uppercase()))
        }
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn on_windows(files: &[&str]) -> Result<(), String> {
        let mut names = Names {
            ignores_case: true,
            is_for_windows: true,
            ..Names::default()
        };
        files
            .iter()
            .try_for_each(|file| names.admit(file.as_ref(), false))
    }

    #[test]
    fn a_name_that_would_replace_another_or_that_windows_lacks_is_refused_with_its_cause() {
        assert_eq!(
            on_windows(&["Docs/a", "docs/b", "docs/b", "auxiliary.c", "com10", ".a b"]),
            Ok(())
        );
        for (files, cause) in [
            (
                &["src/É.h", "SRC/é.h"][..],
                "src/É.h and SRC/é.h differ only by case",
            ),
            (&["build", "Build/a"], "build and Build differ"),
            (&["BUILD/a", "build"], "BUILD and build differ"),
            (&["src/Aux.tar.gz"], "names the device AUX"),
            (&["lpt1/a"], "names the device LPT1"),
            (&["needs/build/gfx90a:xnack+"], "holds ':'"),
            (&[r"a\b"], r"holds '\\'"),
            (&["a./b"], "ends in a dot"),
        ] {
            let why = on_windows(files).unwrap_err();
            assert!(why.contains(cause), "{why}");
        }
    }

    proptest! {
        #[test]
        fn no_two_files_that_are_admitted_are_one_on_windows(files in prop::collection::hash_set("[aA](/[aAb]){0,2}", 1..5)) {
            let files: Vec<&str> = files.iter().map(String::as_str).collect();
            let folded: HashSet<String> = files.iter().map(|file| file.to_lowercase()).collect();
            prop_assert!(on_windows(&files).is_err() || folded.len() == files.len());
        }
    }
}
