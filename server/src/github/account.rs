//! One credential, and what all the requests that are made with it share.

use std::sync::Arc;

use octocrab::Octocrab;
use tokio::sync::{Mutex, Semaphore};
use weft_protocol::Timestamp;

use super::pace::{Budget, Quota};
use super::token::InstallationToken;

/// GitHub allows 100.
const REQUESTS_AT_ONCE: usize = 8;

pub(super) struct Account {
    pub crab: Octocrab,
    /// For an installation, the token that its requests are signed with.
    pub token: Option<InstallationToken>,
    /// `None` spends a person's quota, not Weft's.
    pub budget: Option<Budget>,
    pub requests: Semaphore,
    /// GitHub asks for one write at a time.
    pub writing: Mutex<()>,
    /// What the latest reply said of its quota.
    pub quota: parking_lot::Mutex<Option<Quota>>,
    /// Names its stored replies. An ETag holds only for the token that it was given to, and each server mints its own.
    pub credential: String,
}

impl Account {
    pub(super) fn new(crab: Octocrab, budget: Option<Budget>) -> Arc<Self> {
        Self::with_token(crab, None, budget)
    }

    /// The account of one installation of the App. `app` acts as the App itself.
    pub(super) fn of_installation(app: &Octocrab, id: i64) -> Arc<Self> {
        Self::with_token(
            app.clone(),
            Some(InstallationToken::new(app.clone(), id)),
            Some(Budget(id)),
        )
    }

    fn with_token(
        crab: Octocrab,
        token: Option<InstallationToken>,
        budget: Option<Budget>,
    ) -> Arc<Self> {
        let credential = match token {
            Some(_) => format!("installation {}", fastrand::u64(..)),
            None => "token".to_owned(),
        };
        Arc::new(Self {
            quota: parking_lot::Mutex::default(),
            credential,
            crab,
            token,
            budget,
            requests: Semaphore::new(REQUESTS_AT_ONCE),
            writing: Mutex::new(()),
        })
    }

    /// When its quota is renewed, if what is left until then is kept for gates.
    pub(super) fn reserved_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.quota.lock().as_ref()?.reserved_until(now)
    }
}
