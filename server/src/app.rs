use std::ops::Deref;
use std::sync::Arc;

use sqlx::PgPool;
use tokio_util::sync::CancellationToken;
use weft_protocol::RunId;

use crate::attempts::Passes;
use crate::auth::SeenTokens;
use crate::blobs::Blobs;
use crate::database::Tx;
use crate::dispatch::Dispatcher;
use crate::error::Result;
use crate::github::GitHub;
use crate::keys::Keys;
use crate::metrics::Metrics;
use crate::mirrors::Mirrors;
use crate::signals::Signals;
use crate::turns::Turns;
use crate::{Clock, Config};

/// What every handler and background duty shares.
#[derive(Clone)]
pub(crate) struct App(Arc<Parts>);

pub(crate) struct Parts {
    pub config: Config,
    /// Without a trailing slash.
    pub public_url: String,
    pub db: PgPool,
    /// For the few statements that every job needs. They must all go by keys.
    pub dispatch_db: PgPool,
    pub clock: Clock,
    pub blobs: Blobs,
    pub signals: Signals,
    pub mirrors: Mirrors,
    pub turns: Turns,
    pub dispatcher: Dispatcher,
    pub passes: Passes,
    pub github: GitHub,
    pub keys: Keys,
    pub seen_tokens: SeenTokens,
    pub metrics: Metrics,
    /// Long polls and streams end when this fires, so that a shutdown need not wait for them.
    pub stopping: CancellationToken,
}

impl App {
    pub(crate) fn new(parts: Parts) -> Self {
        Self(Arc::new(parts))
    }

    pub(crate) async fn begin(&self) -> Result<Tx> {
        Tx::begin(self, &self.db).await
    }

    pub(crate) fn run_url(&self, run: RunId) -> String {
        format!("{}/runs/{run}", self.public_url)
    }
}

impl Deref for App {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}
