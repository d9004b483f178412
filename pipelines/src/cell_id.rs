//! A cell's id, and the parts that it is made of.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// `JOB/ARCH/TOOLKIT/AXIS=VALUE/shard=N`, less the parts that the cell lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct CellId(String);

/// The parts of a [`CellId`]. It prints as that id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CellKey {
    pub job: String,
    /// The architecture and the toolkit, as far as the cell has them: `["sm_90", "cuda-12.8"]`. A `per: toolkit` cell
    /// with no toolkit has its vendor here, and a `per: run` cell has nothing.
    pub target: Vec<String>,
    /// The name and value of each axis, sorted by name.
    pub axes: Vec<(String, String)>,
    /// Counted from 1.
    pub shard: Option<u32>,
    pub variant: Variant,
}

/// Tells a cell that the planner adds from the pipeline's own cell with the same job, target, axes and shard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Variant {
    /// The pipeline's own cell.
    #[default]
    None,
    /// The cell without its workarounds.
    Probe,
    /// A guarded cell as the base branch defines it.
    Base,
}

impl Variant {
    /// What the variant adds to the end of an id.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Probe => "/probe",
            Self::Base => "/base",
        }
    }

    /// Splits a variant's suffix off the end of `text`.
    pub(crate) fn split_off(text: &str) -> (&str, Self) {
        let split = |variant: Self| Some((text.strip_suffix(variant.suffix())?, variant));
        split(Self::Probe)
            .or_else(|| split(Self::Base))
            .unwrap_or((text, Self::None))
    }
}

impl CellId {
    /// Completes `stem`, which is an id up to its last axis.
    pub(crate) fn from_stem(stem: &str, shard: Option<u32>, variant: Variant) -> Self {
        let suffix = variant.suffix();
        match shard {
            Some(shard) => Self(format!("{stem}/shard={shard}{suffix}")),
            None => Self(format!("{stem}{suffix}")),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name of the cell's job.
    pub fn job(&self) -> &str {
        self.0.split_once('/').map_or(&self.0, |(job, _)| job)
    }

    /// Takes the id apart. Any text gives a key that prints as that text.
    ///
    /// An axis's value may hold `/` and `=`, but no `=` after a `/`, so each part with a `=` starts a new axis. An id
    /// that ends in `/probe` or `/base` is read as that variant, even if the ending belongs to the last value.
    pub fn key(&self) -> CellKey {
        let (rest, variant) = Variant::split_off(&self.0);
        let (stem, shard) = split_off_shard(rest);
        let mut target = Vec::new();
        let mut axes: Vec<(String, String)> = Vec::new();
        for part in stem.split('/').skip(1) {
            match (part.split_once('='), axes.last_mut()) {
                (Some((axis, value)), _) => axes.push((axis.to_owned(), value.to_owned())),
                (None, Some((_, value))) => value.extend(["/", part]),
                (None, None) => target.push(part.to_owned()),
            }
        }
        CellKey {
            job: self.job().to_owned(),
            target,
            axes,
            shard,
            variant,
        }
    }

    /// The id less its shard, which identifies the cell across commits.
    pub fn without_shard(&self) -> CellId {
        self.with_shard(None)
    }

    pub(crate) fn with_shard(&self, shard: Option<u32>) -> CellId {
        CellKey {
            shard,
            ..self.key()
        }
        .id()
    }
}

/// Splits `/shard=N` off the end of `text`, if the number is written as the planner writes it.
fn split_off_shard(text: &str) -> (&str, Option<u32>) {
    let Some((stem, digits)) = text.rsplit_once("/shard=") else {
        return (text, None);
    };
    match digits.parse() {
        Ok(shard) if !digits.starts_with(['0', '+']) => (stem, Some(shard)),
        _ => (text, None),
    }
}

impl CellKey {
    /// Puts the parts together again.
    pub fn id(&self) -> CellId {
        let mut stem = self.job.clone();
        for part in &self.target {
            stem.extend(["/", part]);
        }
        for (axis, value) in &self.axes {
            stem.extend(["/", axis, "=", value]);
        }
        CellId::from_stem(&stem, self.shard, self.variant)
    }

    /// The end of the id, after the job and the target: `std=17/shard=2`. It tells apart a job's cells on one target.
    pub fn after_target(&self) -> String {
        let rest = Self {
            job: String::new(),
            target: Vec::new(),
            ..self.clone()
        }
        .id();
        rest.0.strip_prefix('/').unwrap_or_default().to_owned()
    }
}

impl From<String> for CellId {
    fn from(id: String) -> Self {
        Self(id)
    }
}

impl From<&str> for CellId {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

impl fmt::Display for CellId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for CellKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_taken_apart_though_its_values_hold_separators() {
        let id = CellId::from("test/sm_90/cuda-12.8/flag=-DX=1/path=src/ops//shard=2/probe");
        let key = CellKey {
            job: "test".into(),
            target: vec!["sm_90".into(), "cuda-12.8".into()],
            axes: vec![
                ("flag".into(), "-DX=1".into()),
                ("path".into(), "src/ops/".into()),
            ],
            shard: Some(2),
            variant: Variant::Probe,
        };
        assert_eq!(id.key(), key);
        assert_eq!(id.job(), "test");
        assert_eq!(key.after_target(), "flag=-DX=1/path=src/ops//shard=2/probe");
        assert_eq!(
            id.without_shard().as_str(),
            "test/sm_90/cuda-12.8/flag=-DX=1/path=src/ops//probe"
        );
    }

    #[test]
    fn only_the_last_ending_is_a_variant() {
        assert_eq!(CellId::from("base").key().variant, Variant::None);
        assert_eq!(CellId::from("lint/base").key().variant, Variant::Base);
        assert_eq!(
            CellId::from("a/dir=x/base/shard=1")
                .without_shard()
                .as_str(),
            "a/dir=x/base"
        );
        assert_eq!(CellId::from("a/sm_90").key().after_target(), "");
    }
}
