//! Which repository a command is about.

use weft_git::Whereabouts;
use weft_protocol::{Client, Repo, RepoName};

use crate::exit::Failure;

#[derive(clap::Args)]
pub(crate) struct RepoChoice {
    /// The repository [default: that of this clone]
    #[arg(long, env = "WEFT_REPO", value_name = "OWNER/NAME", global = true)]
    repo: Option<RepoName>,
}

impl RepoChoice {
    pub(crate) async fn on(&self, client: &Client) -> Result<RepoName, Failure> {
        let found = self.find_on(client).await?;
        found.ok_or_else(|| {
            Failure::usage("give --repo OWNER/NAME, or run this in a clone that has a remote")
        })
    }

    /// A repository added with `--git-url` may have any name, which only the server knows.
    pub(crate) async fn find_on(&self, client: &Client) -> Result<Option<RepoName>, Failure> {
        match self.repo.is_none().then(Addresses::of_this_clone).flatten() {
            Some(addresses) => Ok(addresses
                .among(&client.repos().await?)
                .or_else(|| addresses.name())),
            None => Ok(self.repo.clone()),
        }
    }

    pub(crate) fn find_without_server(&self) -> Option<RepoName> {
        self.repo
            .clone()
            .or_else(|| Addresses::of_this_clone()?.name())
    }
}

struct Addresses {
    /// The likeliest first.
    remotes: Vec<String>,
    folder: String,
}

impl Addresses {
    fn of_this_clone() -> Option<Self> {
        let Whereabouts { folder, remotes } = Whereabouts::of(".".as_ref()).ok()?;
        Some(Self::new(remotes, &folder))
    }

    /// In a clone of a fork, CI runs on `upstream`.
    fn new(mut remotes: Vec<(String, String)>, folder: &str) -> Self {
        remotes.sort_by_key(|(name, _)| (name != "upstream", name != "origin"));
        Self {
            remotes: remotes.into_iter().map(|(_, url)| url).collect(),
            folder: folder.to_owned(),
        }
    }

    fn name(&self) -> Option<RepoName> {
        self.remotes.iter().find_map(|url| name_in(url))
    }

    fn among(&self, known: &[Repo]) -> Option<RepoName> {
        let at = |url: &str| known.iter().find(|repo| parts(&repo.git_url) == parts(url));
        let named = |name: RepoName| {
            known
                .iter()
                .find(|repo| repo.name.as_str().eq_ignore_ascii_case(name.as_str()))
        };
        let remote = self
            .remotes
            .iter()
            .find_map(|url| name_in(url).and_then(named).or_else(|| at(url)));
        Some(remote.or_else(|| at(&self.folder))?.name.clone())
    }
}

/// The host and the folders of an address, however it is written.
fn parts(url: &str) -> Vec<&str> {
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    let url = url.split_once('@').map_or(url, |(_, rest)| rest);
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git");
    url.split(['/', ':'])
        .filter(|part| !part.is_empty())
        .collect()
}

fn name_in(url: &str) -> Option<RepoName> {
    parts(url).last_chunk::<2>()?.join("/").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(remotes: &[(&str, &str)]) -> Addresses {
        Addresses::new(
            remotes
                .iter()
                .map(|(name, url)| (name.to_string(), url.to_string()))
                .collect(),
            "/src/kernels",
        )
    }

    #[test]
    fn a_remote_names_its_repository_in_any_form() {
        for url in [
            "https://github.com/acme/kernels",
            "https://user:password@github.example.com/acme/kernels.git/",
            "git@github.com:acme/kernels.git",
            "ssh://git@github.com:22/acme/kernels.git",
        ] {
            assert_eq!(name_in(url).unwrap().as_str(), "acme/kernels");
        }
        assert_eq!(name_in("../kernels"), None);
    }

    #[test]
    fn upstream_comes_before_a_fork() {
        let fork = addresses(&[
            ("origin", "git@github.com:me/kernels"),
            ("upstream", "git@github.com:acme/kernels"),
        ]);
        assert_eq!(fork.name().unwrap().as_str(), "acme/kernels");
    }

    #[test]
    fn a_plain_remote_is_known_by_its_address() {
        let found = |git_url: &str| {
            let (name, git_url, default_branch) =
                ("acme/gpu".parse().unwrap(), git_url.into(), "main".into());
            let repo = Repo {
                id: 1.into(),
                name,
                git_url,
                default_branch,
                github: false,
                public: false,
                quiet: false,
                dormant: false,
                auto_approve: Vec::new(),
            };
            addresses(&[("origin", "git@git.example.com:kernels.git")])
                .among(&[repo])
                .is_some()
        };
        let urls = [
            "https://git.example.com/kernels",
            "/src/kernels/.git",
            "https://example.org/kernels",
            "/kernels",
        ];
        assert_eq!(urls.map(found), [true, true, false, false]);
    }
}
