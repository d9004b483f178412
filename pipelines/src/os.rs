//! Operating systems, and the names that keep an architecture's results on one apart from those on another.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Cell, Skipped, Vendor};

/// `linux`, `windows` or `macos`, for which there are workers, or any other word in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Os(String);

impl Os {
    pub const LINUX: &str = "linux";
    pub const WINDOWS: &str = "windows";
    pub const MACOS: &str = "macos";
    pub(crate) const WITH_WORKERS: [&str; 3] = [Self::LINUX, Self::WINDOWS, Self::MACOS];

    pub fn new(name: &str) -> Self {
        Self(name.to_lowercase())
    }

    /// That of a cell which names none.
    pub(crate) fn usual_for(vendor: Option<Vendor>) -> &'static str {
        match vendor {
            Some(Vendor::Apple) => Self::MACOS,
            _ => Self::LINUX,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_linux(&self) -> bool {
        self.0 == Self::LINUX
    }

    /// As it is written in a sentence.
    pub fn title(&self) -> &str {
        match self.as_str() {
            Self::LINUX => "Linux",
            Self::WINDOWS => "Windows",
            Self::MACOS => "macOS",
            other => other,
        }
    }

    /// What heads the results of an architecture on this system: `sm_90` on Linux, and else `sm_90 on Windows`.
    pub fn heading(&self, arch: &str) -> String {
        match self.is_linux() {
            true => arch.to_owned(),
            false => format!("{arch}{BEFORE_SYSTEM}{}", self.title()),
        }
    }

    /// The architecture in a [heading](Self::heading), and the system if that names one.
    pub fn split_heading(heading: &str) -> (&str, Option<Self>) {
        match heading.split_once(BEFORE_SYSTEM) {
            Some((arch, title)) => (arch, Some(Self::new(title))),
            None => (heading, None),
        }
    }

    /// The selector that finds the cells under a [heading](Self::heading).
    pub fn selector_for(heading: &str) -> String {
        match Self::split_heading(heading) {
            (arch, Some(os)) => format!("{arch} os={}", os.0),
            (arch, None) => arch.to_owned(),
        }
    }
}

/// No architecture's name holds a space.
const BEFORE_SYSTEM: &str = " on ";

impl Default for Os {
    fn default() -> Self {
        Self(Self::LINUX.to_owned())
    }
}

/// Linux comes first.
impl Ord for Os {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (!self.is_linux(), &self.0).cmp(&(!other.is_linux(), &other.0))
    }
}

impl PartialOrd for Os {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Cell {
    pub fn os(&self) -> Os {
        Os::new(&self.spec.os)
    }

    /// The [heading](Os::heading) of each of its architectures.
    pub fn headings(&self) -> Vec<String> {
        headings(&self.os(), &self.archs)
    }
}

impl Skipped {
    /// The [heading](Os::heading) of each of its architectures.
    pub fn headings(&self) -> Vec<String> {
        headings(&self.os, &self.archs)
    }
}

fn headings(os: &Os, archs: &[String]) -> Vec<String> {
    archs.iter().map(|arch| os.heading(arch)).collect()
}
