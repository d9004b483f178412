//! The token of one installation of the App.
//!
//! octocrab mints it and renews it, but on a 401 would mint another at once. GitHub takes a few seconds to accept a new
//! token everywhere, so that would throw away each one just before it starts to work.

use std::time::{Duration, Instant};

use octocrab::Octocrab;
use octocrab::models::InstallationId;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use crate::platform::Clock;

/// A token that is refused at this age is taken to be dead, and not to be on its way.
const TIME_TO_SPREAD: Duration = Duration::from_secs(60);
/// A token given to git must last through a first fetch.
const MARGIN: Duration = Duration::from_secs(15 * 60);

pub(super) struct InstallationToken {
    /// Acts as the App itself.
    app: Octocrab,
    installation: InstallationId,
    state: Mutex<TokenState>,
    /// Held while a token may be being minted, so that requests which arrive together share one.
    minting: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct TokenState {
    /// Holds the token until that expires.
    minter: Option<Octocrab>,
    /// The token in use, and when it was minted.
    current: Option<(SecretString, Instant)>,
}

impl InstallationToken {
    pub(super) fn new(app: Octocrab, installation: i64) -> Self {
        Self {
            app,
            installation: installation.unsigned_abs().into(),
            state: Mutex::default(),
            minting: Default::default(),
        }
    }

    /// The token, which is minted if there is none that will last.
    pub(super) async fn get(&self, clock: &Clock) -> octocrab::Result<SecretString> {
        let _minting = self.minting.lock().await;
        let known = self.state.lock().minter.clone();
        let minter = known.map_or_else(|| self.app.installation(self.installation), Ok)?;
        let token = minter
            .installation_token_with_buffer(MARGIN.try_into().unwrap_or_default())
            .await?;
        let mut state = self.state.lock();
        let is_known = |(current, _): &(SecretString, Instant)| {
            current.expose_secret() == token.expose_secret()
        };
        if !state.current.as_ref().is_some_and(is_known) {
            *state = TokenState {
                minter: Some(minter),
                current: Some((token.clone(), clock.instant())),
            };
        }
        Ok(token)
    }

    /// Hears that GitHub has refused the token. Returns whether that is so new that it should be tried again; any other
    /// is replaced.
    pub(super) fn was_refused(&self, clock: &Clock) -> bool {
        let mut state = self.state.lock();
        let is_new = state
            .current
            .as_ref()
            .is_some_and(|(_, minted)| clock.instant() < *minted + TIME_TO_SPREAD);
        if !is_new {
            *state = TokenState::default();
        }
        is_new
    }
}
