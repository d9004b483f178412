//! Words a notice so that Slack and Mattermost can both show it, and so that nobody's text can mention anyone.

use std::collections::BTreeMap;

use itertools::Itertools;
use weft_pipelines::CellId;
use weft_protocol::{Notice, NoticeEvent, RepoId, RepoName, Sha, Timestamp};

use crate::platform::error::Result;
use crate::platform::{keys, text};
use crate::repos::Repo;

const MAX_QUOTED: usize = 200;
const MAX_CELLS: usize = 20;
/// Keeps a chat from seeing a name or an address in the characters around it.
const GAP: char = '\u{200b}';

/// A notice that is being put together.
pub(crate) struct Message {
    event: NoticeEvent,
    sentence: String,
    repo: Option<(RepoId, RepoName)>,
    branch: Option<String>,
    commit: Option<Sha>,
    cells: Vec<CellId>,
    /// The first one also ends the text.
    links: Vec<(&'static str, String)>,
}

impl Message {
    /// All of `sentence` that Weft did not write must be [`quoted`].
    pub(crate) fn new(event: NoticeEvent, sentence: String) -> Self {
        Self {
            event,
            sentence,
            repo: None,
            branch: None,
            commit: None,
            cells: Vec::new(),
            links: Vec::new(),
        }
    }

    pub(crate) fn about(self, repo: &Repo, branch: &str, commit: &Sha) -> Self {
        Self {
            repo: Some((repo.id, repo.name.clone())),
            branch: Some(branch.to_owned()),
            commit: Some(commit.clone()),
            ..self
        }
    }

    pub(crate) fn cells(self, cells: &[CellId]) -> Self {
        Self {
            cells: cells.iter().take(MAX_CELLS).cloned().collect(),
            ..self
        }
    }

    pub(crate) fn link(mut self, name: &'static str, url: String) -> Self {
        self.links.push((name, url));
        self
    }

    pub(super) fn repo_id(&self) -> Option<RepoId> {
        self.repo.as_ref().map(|(id, _)| *id)
    }

    pub(super) fn into_notice(self, at: Timestamp) -> Result<Notice> {
        let text = match self.links.first() {
            Some((_, url)) => format!("{} {url}", self.sentence),
            None => self.sentence,
        };
        let links = self
            .links
            .into_iter()
            .map(|(name, url)| (name.to_owned(), url));
        Ok(Notice {
            id: keys::random_token()?,
            event: self.event,
            text,
            at,
            repo: self.repo.map(|(_, name)| name),
            branch: self.branch,
            commit: self.commit,
            cells: self.cells,
            links: BTreeMap::from_iter(links),
        })
    }
}

/// Somebody's text, as one line of code. Both chats find `<!channel>` even there, and would show an escape as it is
/// written, so the characters that could act are replaced by ones that look alike.
pub(crate) fn quoted(words: &str) -> String {
    let mut quoted = String::from("`");
    for c in text::clip(&text::one_line(words), MAX_QUOTED).chars() {
        match c {
            '`' => quoted.push('\''),
            '<' => quoted.push('‹'),
            '>' => quoted.push('›'),
            '@' | '&' => quoted.extend([c, GAP]),
            '/' if quoted.ends_with(':') => quoted.extend([GAP, c]),
            _ if c.is_control() => quoted.push(' '),
            _ => quoted.push(c),
        }
    }
    if quoted.len() == 1 {
        quoted.push(' ');
    }
    quoted + "`"
}

/// The first few of some names, [`quoted`].
pub(crate) fn quoted_list(names: &[impl ToString]) -> String {
    let names = names.iter().map(|name| quoted(&name.to_string()));
    text::list(&names.collect_vec(), 3)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ordinary_names_stay_as_they_are() {
        assert_eq!(quoted("test/sm_75/cuda-12.8"), "`test/sm_75/cuda-12.8`");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_text_leaves_its_span_or_mentions_anyone(
            words in r"(<!channel>|<@U1>|@all|&lt;|https://a|`|\n|(?s:.)){0,12}",
        ) {
            let quoted = quoted(&words);
            let inner = &quoted[1..quoted.len() - 1];
            prop_assert!(!inner.is_empty() && !inner.contains(['`', '<', '>', '\n']), "{}", quoted);
            for harmful in ["@a", "@U", "&l", "://"] {
                prop_assert!(!inner.contains(harmful), "{}", quoted);
            }
        }
    }
}
