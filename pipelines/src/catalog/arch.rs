//! An architecture's name, and what follows from it.

use itertools::Itertools;

use super::data::{self, Architecture, Capability};
use crate::{Vendor, Version};

/// A well-formed name, which the catalog may lack.
#[derive(Clone, Debug)]
pub(crate) struct Arch {
    pub(crate) vendor: Vendor,
    /// In canonical spelling, with its suffix.
    pub(crate) name: String,
    pub(crate) entry: Option<&'static Architecture>,
    stem_len: usize,
}

impl PartialEq for Arch {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Arch {
    pub(crate) fn parse(spelling: &str) -> Option<Self> {
        let text = spelling.trim().to_ascii_lowercase();
        if let Some(name) = text.strip_prefix("intel_gpu_") {
            return Self::intel(name);
        }
        Self::nvidia(&text)
            .or_else(|| Self::amd(&text))
            .or_else(|| Self::apple(&text).filter(Self::is_known))
            .or_else(|| Self::intel(&text).filter(Self::is_known))
    }

    /// Like `parse`, but Intel's names follow no pattern, so any word can be one of theirs. Apple's are too short to be
    /// taken for theirs anywhere else, unless the catalog has them.
    pub(crate) fn parse_for(vendor: Vendor, spelling: &str) -> Option<Self> {
        let unlisted = || {
            let text = spelling.trim().to_ascii_lowercase();
            match vendor {
                Vendor::Intel => Self::intel(&text),
                Vendor::Apple => Self::apple(&text),
                Vendor::Nvidia | Vendor::Amd => None,
            }
        };
        Self::parse(spelling).or_else(unlisted)
    }

    fn apple(text: &str) -> Option<Self> {
        let number: u8 = text.strip_prefix('m')?.parse().ok()?;
        Some(Self::new(Vendor::Apple, format!("m{number}"), "")).filter(|arch| arch.name == text)
    }

    fn nvidia(text: &str) -> Option<Self> {
        let text = text.strip_prefix("nvidia_gpu_").unwrap_or(text);
        let text = ["+ptx", "-real", "-virtual"]
            .iter()
            .find_map(|end| text.strip_suffix(end))
            .unwrap_or(text);
        let bare = ["sm", "compute", "lto", "cc"]
            .iter()
            .find_map(|start| text.strip_prefix(start));
        let text = bare.map_or(text, |rest| rest.strip_prefix(['_', '-']).unwrap_or(rest));
        let number = text.strip_suffix(['a', 'f']).unwrap_or(text);
        let digits = match number.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => number.to_owned(),
        };
        let well_formed =
            matches!(digits.len(), 2 | 3) && digits.bytes().all(|b| b.is_ascii_digit());
        (well_formed && !digits.starts_with('0')).then(|| {
            Self::new(
                Vendor::Nvidia,
                format!("sm_{digits}"),
                &text[number.len()..],
            )
        })
    }

    fn amd(text: &str) -> Option<Self> {
        let mut parts = text.strip_prefix("amd_gpu_").unwrap_or(text).split(':');
        let stem = parts.next()?;
        let number = stem.strip_prefix("gfx")?;
        let well_formed = match (number.strip_suffix("-generic"), number.as_bytes()) {
            (Some(generation), _) => generation.split('-').all(|part| part.parse::<u8>().is_ok()),
            (None, [decimal @ .., stepping]) => {
                matches!(decimal.len(), 2 | 3)
                    && decimal.iter().all(u8::is_ascii_digit)
                    && stepping.is_ascii_hexdigit()
            }
            (None, []) => false,
        };
        let mut features: Vec<&str> = parts.collect();
        features.sort_unstable();
        let valid = matches!(
            features[..],
            [] | ["sramecc+" | "sramecc-" | "xnack+" | "xnack-"]
                | ["sramecc+" | "sramecc-", "xnack+" | "xnack-"]
        );
        let suffix: String = features.iter().flat_map(|feature| [":", feature]).collect();
        (well_formed && valid).then(|| Self::new(Vendor::Amd, stem.to_owned(), &suffix))
    }

    fn intel(text: &str) -> Option<Self> {
        let name = text.replace('-', "_");
        let well_formed = (1..=32).contains(&name.len())
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        well_formed.then(|| Self::new(Vendor::Intel, name, ""))
    }

    fn new(vendor: Vendor, stem: String, suffix: &str) -> Self {
        let entry = data::of(vendor).architectures.iter().find(|entry| {
            entry.name == stem
                || entry.aliases.contains(&stem)
                || entry
                    .formerly
                    .as_ref()
                    .is_some_and(|former| former.name == stem)
        });
        Self {
            vendor,
            stem_len: stem.len(),
            name: stem + suffix,
            entry,
        }
    }

    pub(crate) fn stem(&self) -> &str {
        &self.name[..self.stem_len]
    }

    pub(crate) fn suffix(&self) -> &str {
        &self.name[self.stem_len..]
    }

    pub(crate) fn chip(&self) -> &str {
        self.entry.map_or(self.stem(), |entry| &entry.name)
    }

    /// The other chips that run its code: a generic target's members, or the later chips of an `f` target's family.
    pub(crate) fn other_chips(&self) -> Vec<String> {
        let Some(entry) = self.entry else {
            return Vec::new();
        };
        if self.suffix() != "f" {
            return entry.members.clone();
        }
        let number = |entry: &Architecture| entry.name.strip_prefix("sm_")?.parse::<u32>().ok();
        let is_later_in_family = |other: &&Architecture| {
            number(entry)
                .zip(number(other))
                .is_some_and(|(own, other)| other > own && other / 10 == own / 10)
        };
        let chips = data::of(self.vendor)
            .architectures
            .iter()
            .filter(is_later_in_family);
        chips.map(|chip| chip.name.clone()).collect()
    }

    /// Whether code that was compiled for `built` is code for this architecture: for the same chip, or for a family
    /// that has it, and with every feature that this one asks for.
    pub(crate) fn is_served_by(&self, built: &Self) -> bool {
        let built_others = built.other_chips();
        let covers =
            |chip: &str| built.chip() == chip || built_others.iter().any(|other| other == chip);
        let has_features = match self.vendor {
            Vendor::Nvidia => self.suffix().is_empty() || self.suffix() == built.suffix(),
            // Code that is silent on a feature runs with it on or off.
            _ => {
                let features = self.suffix().split(':').chain(built.suffix().split(':'));
                let settings = features.unique();
                settings
                    .map(|setting| setting.trim_end_matches(['+', '-']))
                    .all_unique()
            }
        };
        self.vendor == built.vendor && has_features && covers(self.chip())
    }

    /// The 90 of `sm_90a`.
    pub(crate) fn sm(&self) -> Option<u32> {
        self.stem().strip_prefix("sm_")?.parse().ok()
    }

    /// Whether the catalog has the chip, and the chip has the suffix.
    pub(crate) fn is_known(&self) -> bool {
        let Some(entry) = self.entry else {
            return false;
        };
        let has = |feature: &str| {
            entry
                .has
                .iter()
                .any(|known| known == feature.trim_end_matches(['+', '-']))
        };
        match self.vendor {
            Vendor::Nvidia => {
                self.suffix().is_empty() || entry.suffixes.contains_key(self.suffix())
            }
            _ => self.suffix().split(':').skip(1).all(has),
        }
    }

    /// Whether a selector term with this name matches `other`.
    pub(crate) fn names(&self, other: &Self) -> bool {
        self.chip() == other.chip() && (self.suffix().is_empty() || self.suffix() == other.suffix())
    }

    /// Its own entry or, for a name that the catalog lacks, that of the architecture it is like.
    pub(crate) fn entry_or(&self, like: Option<&Self>) -> Option<&'static Architecture> {
        self.entry.or_else(|| like?.entry)
    }

    /// Why the toolkit's compiler refuses this architecture, if it does.
    pub(crate) fn refusal(&self, like: Option<&Self>, toolkit: &Version) -> Option<String> {
        let entry = self.entry_or(like)?;
        let (name, title) = (&self.name, self.vendor.toolkit_title());
        let first = entry
            .suffixes
            .get(self.suffix())
            .map(|suffix| &suffix.first)
            .or(entry.first.as_ref());
        if let Some(first) = first.filter(|first| first.cmp_written(toolkit).is_gt()) {
            return Some(format!("{name} needs {title} {first} or newer"));
        }
        let last = self
            .entry?
            .last
            .as_ref()
            .filter(|last| self.is_after(toolkit, last))?;
        Some(format!("{name} needs {title} {last} or older"))
    }

    /// What the toolkit calls this architecture.
    pub(crate) fn name_in(&self, toolkit: Option<&Version>) -> String {
        match (
            self.entry.and_then(|entry| entry.formerly.as_ref()),
            toolkit,
        ) {
            (Some(former), Some(toolkit)) => {
                let stem = if self.is_after(toolkit, &former.last) {
                    self.chip()
                } else {
                    &former.name
                };
                format!("{stem}{}", self.suffix())
            }
            _ => self.name.clone(),
        }
    }

    /// A release that the catalog lacks counts as the one before it: 12.10 would not drop what 13.0 did.
    fn is_after(&self, toolkit: &Version, last: &Version) -> bool {
        super::release(self.vendor, toolkit).is_some_and(|known| known.version > *last)
    }

    /// Whether some toolkit gives this architecture the capability, which must be its vendor's.
    pub(crate) fn offers(&self, like: Option<&Self>, capability: &Capability) -> bool {
        if let Some(floor) = capability.sm {
            return self.sm().is_some_and(|sm| sm >= floor);
        }
        let Some(entry) = self.entry_or(like) else {
            return false;
        };
        let granted = entry
            .suffixes
            .iter()
            .filter(|(suffix, _)| self.suffix() == "a" || self.suffix() == *suffix);
        entry
            .has
            .iter()
            .chain(granted.flat_map(|(_, suffix)| &suffix.has))
            .any(|name| *name == capability.name)
    }

    /// The PTX version that the capability needs on this architecture.
    pub(crate) fn ptx_for(&self, capability: &'static Capability) -> Option<&'static Version> {
        self.entry
            .and_then(|entry| entry.later_ptx.get(&capability.name))
            .or(capability.ptx.as_ref())
    }
}
