//! Versions of toolkits, drivers and PTX.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

/// Numbers joined by dots. It keeps its text, so `12.10` is not `12.1`, and it orders by component.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String)]
pub struct Version(Arc<Parsed>);

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Parsed {
    components: Vec<u32>,
    text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a version; write numbers joined by dots, as in 12.8")]
pub struct InvalidVersion(String);

impl Version {
    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    pub fn components(&self) -> &[u32] {
        &self.0.components
    }

    /// Whether this is a release of `prefix`: 12.8.1 is a 12.8.
    pub fn starts_with(&self, prefix: &Version) -> bool {
        self.cmp_written(prefix).is_eq()
    }

    /// Compares only the components that `bound` has, so 12.8.1 equals the bound 12. A missing one counts as 0.
    pub fn cmp_written(&self, bound: &Version) -> Ordering {
        let padded = self
            .components()
            .iter()
            .copied()
            .chain(std::iter::repeat(0));
        padded
            .take(bound.components().len())
            .cmp(bound.components().iter().copied())
    }
}

impl FromStr for Version {
    type Err = InvalidVersion;

    fn from_str(text: &str) -> Result<Self, InvalidVersion> {
        let text = text.trim();
        let number = |part: &str| {
            part.parse()
                .ok()
                .filter(|_| part.bytes().all(|byte| byte.is_ascii_digit()))
        };
        let components: Option<Vec<u32>> = text.split('.').map(number).collect();
        let components = components.ok_or_else(|| InvalidVersion(text.to_owned()))?;
        Ok(Self(Arc::new(Parsed {
            components,
            text: text.to_owned(),
        })))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn versions_keep_their_text_and_order_by_component() {
        assert_eq!(version("12.10").to_string(), "12.10");
        assert!(version("12.10") > version("12.9"));
        assert!(version("570.124") > version("570.26"));
        assert_ne!(version("13.0"), version("13"));
    }

    #[test]
    fn a_bound_compares_only_what_it_writes() {
        assert!(version("12.8.1").starts_with(&version("12.8")));
        assert!(!version("12.80").starts_with(&version("12.8")));
        assert_eq!(version("12.9").cmp_written(&version("12")), Ordering::Equal);
        assert_eq!(version("12").cmp_written(&version("12.1")), Ordering::Less);
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "12.", "v12", "12.x", "+1", "1.99999999999"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
