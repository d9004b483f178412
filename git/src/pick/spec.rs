//! A pick as the user typed it.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

use super::PickError;
use super::message::pattern;

/// Git abbreviates ids to seven digits or more, and no project has a million pull requests.
pub(super) const SHORTEST_ID: usize = 7;
pub(super) const MAX_BYTES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PickSpec {
    /// `123`, `#123` or a URL, which also names the repository as `OWNER/NAME`.
    PullRequest {
        number: u64,
        repository: Option<String>,
    },
    /// Anything that git takes for a commit.
    Commit(String),
}

impl PickSpec {
    /// Reads arguments as people paste them: several in one, with commas, spaces or line ends between.
    pub fn parse_all(arguments: &[String]) -> Result<Vec<Self>, PickError> {
        let words = arguments
            .iter()
            .flat_map(|text| text.split(|c: char| c == ',' || c.is_whitespace()));
        words
            .map(|word| word.trim_start_matches('\u{feff}'))
            .filter(|word| !word.is_empty())
            .map(str::parse)
            .collect()
    }

    pub fn number(&self) -> Option<u64> {
        match self {
            Self::PullRequest { number, .. } => Some(*number),
            Self::Commit(_) => None,
        }
    }

    /// Refuses a pull request of another project than `ours`, an `OWNER/NAME`. A fork may differ in its owner.
    pub fn require_repository(&self, ours: Option<&str>) -> Result<(), PickError> {
        let project = |name: &str| name.rsplit('/').next().map(str::to_lowercase);
        match (self, ours) {
            (
                Self::PullRequest {
                    repository: Some(named),
                    ..
                },
                Some(ours),
            ) if project(named) != project(ours) => Err(PickError::OtherRepository {
                pick: self.to_string(),
                ours: ours.to_owned(),
            }),
            _ => Ok(()),
        }
    }
}

impl FromStr for PickSpec {
    type Err = PickError;

    fn from_str(text: &str) -> Result<Self, PickError> {
        static PULL_REQUEST: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)^(?:(?:https?://)?[^/]+/([\w.-]+/[\w.-]+)/pull/([0-9]+)(?:[/?#].*)?|([\w.-]+/[\w.-]+)?#([0-9]+))$",
            )
        });
        static COMMIT_URL: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)^https?://.+/commits?/([0-9a-f]{7,64})(?:[/?#].*)?$"));

        if text.len() > MAX_BYTES {
            return Err(PickError::TooLong(text.len()));
        }
        let unreadable = || PickError::Unreadable(text.chars().take(100).collect());
        if text.contains(char::is_control) {
            return Err(unreadable());
        }
        let pull_request = |digits: &str, repository: Option<&str>| match digits.parse::<u32>() {
            Ok(number @ 1..) => Ok(Self::PullRequest {
                number: number.into(),
                repository: repository.map(Into::into),
            }),
            _ => Err(unreadable()),
        };
        let bare = text
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
            .unwrap_or(text);
        if let Some(found) = PULL_REQUEST.captures(bare) {
            let group = |a, b| found.get(a).or(found.get(b)).map(|part| part.as_str());
            pull_request(group(2, 4).unwrap_or_default(), group(1, 3))
        } else if let Some(found) = COMMIT_URL.captures(bare) {
            Ok(Self::Commit(found[1].to_owned()))
        } else if bare.len() < SHORTEST_ID && bare.bytes().all(|byte| byte.is_ascii_digit()) {
            pull_request(bare, None)
        } else if bare.starts_with(['#', '-', '^', ':'])
            || bare.contains("://")
            || bare.contains("..")
        {
            Err(unreadable())
        } else {
            Ok(Self::Commit(bare.to_owned()))
        }
    }
}

impl fmt::Display for PickSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PullRequest { number, repository } => {
                write!(f, "{}#{number}", repository.as_deref().unwrap_or(""))
            }
            Self::Commit(revision) => f.write_str(revision),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn read(text: &str) -> String {
        let specs = PickSpec::parse_all(&[text.to_owned()]).unwrap();
        specs.iter().join(" ")
    }

    #[test]
    fn picks_are_read_as_people_paste_them() {
        assert_eq!(
            read("25391, 25611,#25656\r\n(#7)"),
            "#25391 #25611 #25656 #7"
        );
        assert_eq!(
            read("https://github.com/acme/kernels/pull/12/files#diff-1"),
            "acme/kernels#12"
        );
        assert_eq!(
            read("github.com/acme/kernels/pull/12 acme/kernels#13"),
            "acme/kernels#12 acme/kernels#13"
        );
        assert_eq!(
            read("https://github.com/acme/kernels/commit/0123abcd"),
            "0123abcd"
        );
        assert_eq!(read("1234567 main~2"), "1234567 main~2");
    }

    #[test]
    fn what_is_no_pick_is_refused() {
        for text in [
            "#",
            "#x",
            "0",
            "#99999999999",
            "--all",
            "a..b",
            "https://github.com/acme/kernels/issues/3",
            "a\x1b[2J",
            &"a".repeat(1001),
        ] {
            assert!(text.parse::<PickSpec>().is_err(), "{text}");
        }
    }
}
