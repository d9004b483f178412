//! How much a file may ask of its reader. `docs/limits.md` states each figure.

use std::cell::Cell;
use std::fmt;

use crate::error::{Problem, Result};

const MIB: u64 = 1 << 20;

/// A file may unpack to this many times its size, on top of [`Limit::Unpacked`].
const UNPACKED_RATIO: u64 = 500;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    /// The bytes of one image, which is held in memory.
    Image,
    /// The bytes of a table of sections, of their names, or of an archive's members.
    Table,
    /// The bytes read and unpacked for one file.
    Unpacked,
    /// Archives and compressed bundles inside one another.
    Depth,
    /// The images and kernels of one file.
    Found,
    /// The bytes of all their names.
    Names,
    /// The bytes that describe one AMD kernel.
    Metadata,
    /// The seconds that demangling may take, with one more for each mebibyte of symbols.
    Demangling,
}

impl Limit {
    pub(crate) const fn most(self) -> u64 {
        match self {
            Self::Image | Self::Names => 512 * MIB,
            Self::Table => 64 * MIB,
            Self::Unpacked => 256 * MIB,
            Self::Depth => 4,
            Self::Demangling => 5,
            Self::Found => 2_000_000,
            Self::Metadata => 4 * MIB,
        }
    }

    /// Gives the amount back if it is allowed.
    pub(crate) fn check(self, amount: u64) -> Result<usize> {
        let allowed = usize::try_from(amount).ok();
        allowed
            .filter(|_| amount <= self.most())
            .ok_or(Problem::Over(self))
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let most = self.most();
        let mib = most / MIB;
        match self {
            Self::Image => write!(f, "one GPU image unpacks to more than {mib} MiB"),
            Self::Table => write!(f, "a table of its contents takes more than {mib} MiB"),
            Self::Unpacked => write!(
                f,
                "it unpacks to more than {mib} MiB plus {UNPACKED_RATIO} times the file's size"
            ),
            Self::Demangling => write!(
                f,
                "its kernels' names take more than {most} s, plus 1 s for each MiB, to demangle"
            ),
            Self::Depth => write!(f, "it nests more than {most} archives or bundles"),
            Self::Found => write!(f, "it holds more than {most} images and kernels"),
            Self::Names => write!(f, "its kernels' names take more than {mib} MiB"),
            Self::Metadata => write!(f, "one kernel's metadata takes more than {mib} MiB"),
        }
    }
}

/// The bytes that may still be read or unpacked. Reading the same ones again counts, so that parts which overlap cannot
/// make a small file slow.
pub(crate) struct Budget(Cell<u64>);

impl Budget {
    pub(crate) fn new(bytes: u64) -> Self {
        Self(Cell::new(bytes))
    }

    pub(crate) fn for_file(size: u64) -> Self {
        let earned = size.saturating_mul(UNPACKED_RATIO);
        Self::new(earned.saturating_add(Limit::Unpacked.most()))
    }

    /// Fails if that much is not left, and spends nothing.
    pub(crate) fn afford(&self, bytes: u64) -> Result<u64> {
        let left = self.0.get().checked_sub(bytes);
        left.ok_or(Problem::Over(Limit::Unpacked))
    }

    pub(crate) fn spend(&self, bytes: usize) -> Result<()> {
        self.0.set(self.afford(bytes as u64)?);
        Ok(())
    }
}
