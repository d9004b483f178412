//! Which server a command talks to, and about which repository.

mod login;
mod repo;

use secrecy::SecretString;
use weft_protocol::Client;

pub(crate) use self::login::Login;
pub(crate) use self::repo::RepoChoice;
use crate::exit::Failure;
use crate::settings;

#[derive(clap::Args)]
pub(crate) struct Connection {
    /// The server; its token comes from WEFT_TOKEN or WEFT_TOKEN_FILE [default: that of `weft login`]
    #[arg(long, env = "WEFT_URL", global = true)]
    url: Option<String>,
}

impl Connection {
    pub(crate) fn client(&self) -> Result<Client, Failure> {
        let (url, token) = self.credentials()?;
        Ok(Client::new(&url, token)?)
    }

    /// The server that the flag or its variable names.
    pub(crate) fn url(&self) -> Option<String> {
        Some(tidy(self.url.as_deref()?).to_owned()).filter(|url| !url.is_empty())
    }

    pub(crate) fn credentials(&self) -> Result<(String, SecretString), Failure> {
        let (url, token) = (
            self.url.as_deref().map(tidy).filter(|url| !url.is_empty()),
            settings::secret("WEFT_TOKEN")?,
        );
        let saved = if url.is_some() && token.is_some() {
            None
        } else {
            Login::load()?
        };
        let url = url
            .or(saved.as_ref().map(|saved| saved.url.as_str()))
            .map(str::to_owned);
        let url = url.ok_or_else(|| {
            Failure::usage("no server is set; run `weft login URL`, or set WEFT_URL")
        })?;
        // A saved token goes only to the server that it was saved for.
        match token.or(saved
            .filter(|saved| saved.url == url)
            .map(|saved| saved.token.into()))
        {
            Some(token) => Ok((url, token)),
            None => Err(Failure::usage(format!(
                "no token is set; run `weft login {url}`, or set WEFT_TOKEN"
            ))),
        }
    }
}

fn tidy(url: &str) -> &str {
    url.trim().trim_end_matches('/')
}
