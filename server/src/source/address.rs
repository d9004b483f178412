//! Decides where a submodule is fetched from, and with which credentials. Its address is written by whoever wrote the
//! commit, and the server does the fetching.

use url::Url;
use weft_git::Remote;

/// Resolves `./x` and `../x` against the parent's address, as git does.
pub(super) fn absolute(parent: &str, written: &str) -> String {
    if !written.starts_with("./") && !written.starts_with("../") {
        return written.to_owned();
    }
    let path_start = match parent.find("://") {
        Some(scheme) => parent[scheme + 3..]
            .find('/')
            .map_or(parent.len(), |slash| scheme + 3 + slash),
        None if parent.starts_with('/') => 0,
        None => parent.find(':').map_or(0, |colon| colon + 1),
    };
    let (host, path) = parent.split_at(path_start);
    let mut parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    for part in written.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') || host.contains("://") {
        "/"
    } else {
        ""
    };
    format!("{host}{root}{}", parts.join("/"))
}

/// How to reach a submodule's `url`. A `trusted` address on the repository's own host is reached as
/// the repository is. Any other is read anonymously.
pub(super) fn remote(own: &Remote, url: &str, trusted: bool) -> Result<Remote, &'static str> {
    const REFUSAL: &str = "give it an https address, or one relative to the repository's";
    let home = parse(&own.url).ok_or(REFUSAL)?;
    let wanted = parse(url).ok_or(REFUSAL)?;
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
    let at_home =
        wanted.host() == home.host() && (!is_web(&wanted) || wanted.port() == home.port());
    if at_home && is_web(&home) {
        let mut sibling = home;
        sibling.set_path(wanted.path());
        let remote = Remote {
            url: sibling.into(),
            token: own.token.clone(),
        };
        return Ok(if trusted {
            remote
        } else {
            Remote {
                url: remote.public_url(),
                token: None,
            }
        });
    }
    if at_home && trusted && wanted.scheme() == home.scheme() {
        return Ok(Remote {
            url: url.to_owned(),
            token: None,
        });
    }
    match (wanted.scheme(), wanted.host_str()) {
        ("https", _) => Ok(Remote {
            url: wanted.into(),
            token: None,
        }),
        ("ssh" | "git" | "http", Some(host)) => Ok(Remote {
            url: format!("https://{host}{}", wanted.path()),
            token: None,
        }),
        _ => Err(REFUSAL),
    }
}

/// Reads a URL, an absolute path, or `user@host:path`.
pub(super) fn parse(address: &str) -> Option<Url> {
    match address.split_once(':') {
        _ if address.starts_with('/') => Url::from_file_path(address).ok(),
        Some((_, rest)) if rest.starts_with("//") => Url::parse(address).ok(),
        Some((host, path)) if !path.starts_with(':') => {
            Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))).ok()
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach(own: &str, written: &str, trusted: bool) -> Option<(String, bool)> {
        let own = Remote {
            url: own.to_owned(),
            token: Some("token".into()),
        };
        let remote = remote(&own, &absolute(&own.url, written), trusted).ok()?;
        Some((remote.url, remote.token.is_some()))
    }

    #[test]
    fn a_relative_address_stays_on_its_host() {
        assert_eq!(
            absolute("https://git.example/acme/kernels.git", "../cub.git"),
            "https://git.example/acme/cub.git"
        );
        assert_eq!(
            absolute("https://git.example/a/b", "../../../../c"),
            "https://git.example/c"
        );
        assert_eq!(
            absolute("git@git.example:acme/kernels", "../cub"),
            "git@git.example:acme/cub"
        );
        assert_eq!(
            absolute("/srv/git/kernels/", "./cub"),
            "/srv/git/kernels/cub"
        );
    }

    #[test]
    fn credentials_go_only_to_the_repositorys_own_host_and_only_for_trusted_addresses() {
        let own = "https://git.example/acme/kernels.git";
        let sibling = "https://git.example/acme/cub.git".to_owned();
        assert_eq!(
            reach(own, "../cub.git", true),
            Some((sibling.clone(), true))
        );
        assert_eq!(
            reach(own, "git@git.example:acme/cub.git", true),
            Some((sibling.clone(), true))
        );
        assert_eq!(
            reach(own, "../cub.git", false),
            Some((sibling.clone(), false))
        );
        assert_eq!(
            reach("https://me:pw@git.example/acme/k", "../cub.git", false),
            Some((sibling, false))
        );
        assert_eq!(
            reach(own, "git@other.example:x/y", true),
            Some(("https://other.example/x/y".into(), false))
        );
    }

    #[test]
    fn the_servers_own_files_and_helpers_are_out_of_reach() {
        for written in [
            "/srv/git/other",
            "file:///srv/git/other",
            "ext::sh -c true",
            "other",
        ] {
            assert_eq!(
                reach("https://git.example/acme/kernels.git", written, true),
                None,
                "{written}"
            );
        }
        assert_eq!(
            reach("/srv/git/kernels", "../cub", true),
            Some(("/srv/git/cub".into(), false))
        );
        assert_eq!(reach("/srv/git/kernels", "../cub", false), None);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 256, failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn no_address_takes_the_token_to_another_host(
            written in r"(https://|ssh://|git@|git\.example|other\.example|\.\./|[/:@?#\\]|(?s:.)){0,8}",
        ) {
            if let Some((url, true)) = reach("https://git.example/acme/kernels.git", &written, true) {
                proptest::prop_assert!(url.starts_with("https://git.example/"), "{}", url);
            }
        }
    }
}
