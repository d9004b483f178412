//! Identifiers.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

macro_rules! numbers {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[cfg_attr(feature = "sqlx", derive(sqlx::Type), sqlx(transparent))]
        pub struct $name(pub i64);

        impl From<i64> for $name {
            fn from(number: i64) -> Self {
                Self(number)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let number = text.trim().trim_start_matches('#').parse().ok().filter(|number| *number > 0);
                number.map(Self).ok_or_else(|| format!("{text:?} is not a number such as 12"))
            }
        }
    )*};
}

numbers!(
    RepoId,
    RunId,
    CellRow,
    AttemptId,
    RunnerId,
    TokenId,
    PullNumber,
    PickId,
    KernelId,
    ReceiverId,
    QuarantineId
);

/// `OWNER/NAME`. Safe in a URL's path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx::Type), sqlx(transparent))]
#[serde(try_from = "String")]
#[schema(pattern = "^[A-Za-z0-9._-]{1,100}/[A-Za-z0-9._-]{1,100}$")]
pub struct RepoName(String);

impl RepoName {
    const MAX_PART: usize = 100;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for RepoName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let valid = |part: &str| {
            (1..=Self::MAX_PART).contains(&part.len())
                && !matches!(part, "." | "..")
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match text.trim().split_once('/') {
            Some((owner, name)) if valid(owner) && valid(name) => {
                Ok(Self(format!("{owner}/{name}")))
            }
            _ => Err(format!(
                "a repository is named OWNER/NAME, each up to {} letters, digits, '-', '_' or '.'",
                Self::MAX_PART
            )),
        }
    }
}

impl TryFrom<String> for RepoName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_name_cannot_leave_its_place_in_a_path() {
        assert_eq!(
            " acme/ker.nels\n".parse::<RepoName>().unwrap().as_str(),
            "acme/ker.nels"
        );
        for bad in ["acme", "acme/", "../x", "a/b/c", "a/b?c", "a b/c"] {
            assert!(bad.parse::<RepoName>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_number_may_be_written_with_a_hash() {
        assert_eq!("#12".parse(), Ok(PullNumber(12)));
        assert!("0".parse::<RunId>().is_err());
    }
}
