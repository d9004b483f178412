//! Carries commits that no remote has from one mirror to another.

use std::io::{self, Read, Write};

use crate::command::Git;
use crate::{Repository, Result, Sha};

impl Repository {
    /// Writes a pack of everything that `commit` reaches and `excluding` does not.
    pub fn write_pack(&self, commit: &Sha, excluding: &[Sha], pack: &mut impl Write) -> Result<()> {
        let excluded: String = excluding
            .iter()
            .map(|commit| format!("^{commit}\n"))
            .collect();
        self.pack_objects()
            .stream(&format!("{commit}\n{excluded}"), pack)
    }

    /// Takes revisions, and gives a pack.
    pub(crate) fn pack_objects(&self) -> Git {
        self.git("pack-objects")
            .args(["--revs", "--stdout", "--quiet", "--delta-base-offset"])
    }

    /// Adds the objects of a pack. Fetch the commits that it excluded too, and pin what must stay.
    pub fn read_pack(&self, mut pack: impl Read) -> Result<()> {
        let (mut git, mut stdin, _stdout) = self
            .git("index-pack")
            .args(["--stdin", "--fix-thin"])
            .spawn()?;
        let copied = io::copy(&mut pack, &mut stdin);
        drop(stdin);
        match copied {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => git.finish(),
        }
    }
}
