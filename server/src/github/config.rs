use anyhow::ensure;
use secrecy::SecretString;
use url::Url;

const PUBLIC_API: &str = "https://api.github.com";
const ENTERPRISE_API_PATH: &str = "/api/v3";

/// How a server reaches GitHub. With no App here, it uses the one made on its set-up page, if any.
#[derive(Clone, Debug, Default)]
pub struct GitHubConfig {
    /// `https://HOST/api/v3` for GitHub Enterprise Server. By default, github.com's.
    pub api_url: Option<String>,
    pub webhook_secret: Option<SecretString>,
    /// Serves the repositories that no App is installed on.
    pub token: Option<SecretString>,
    pub app_id: Option<u64>,
    /// The App's private key, as PEM.
    pub app_key: Option<SecretString>,
    /// With `client_secret`, lets people sign in through the App.
    pub client_id: Option<String>,
    pub client_secret: Option<SecretString>,
}

/// Both without a trailing slash.
#[derive(Debug)]
pub(super) struct Hosts {
    pub api: String,
    /// Serves pages and signs people in.
    pub web: String,
}

impl Hosts {
    pub(super) fn new(api_url: Option<&str>) -> anyhow::Result<Self> {
        let given = api_url
            .map(str::trim)
            .filter(|url| !url.is_empty())
            .unwrap_or(PUBLIC_API);
        let url = Url::parse(given)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let api = url
            .map(|url| url.as_str().trim_end_matches('/').to_owned())
            .unwrap_or_default();
        ensure!(
            !api.is_empty() && !api.contains(['?', '#', '@']),
            "WEFT_GITHUB_API_URL must look like {PUBLIC_API} or https://HOST{ENTERPRISE_API_PATH}"
        );
        let web = match api.strip_suffix(ENTERPRISE_API_PATH) {
            Some(host) => host.to_owned(),
            None => api.replacen("://api.", "://", 1),
        };
        Ok(Self { api, web })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_web_host_follows_from_the_api() {
        for (api, web) in [
            (None, "https://github.com"),
            (
                Some("https://git.example.com/api/v3/\r\n"),
                "https://git.example.com",
            ),
            (
                Some("https://api.example.com/api/v3"),
                "https://api.example.com",
            ),
            (Some("https://api.acme.ghe.com"), "https://acme.ghe.com"),
            (Some("http://127.0.0.1:9"), "http://127.0.0.1:9"),
        ] {
            assert_eq!(Hosts::new(api).unwrap().web, web);
        }
    }

    #[test]
    fn an_address_that_is_no_web_address_is_refused() {
        for bad in [
            "github.com",
            "ssh://github.com",
            "https://me:secret@github.com",
        ] {
            assert!(
                Hosts::new(Some(bad))
                    .unwrap_err()
                    .to_string()
                    .contains("must look like"),
                "{bad}"
            );
        }
    }
}
