//! The parts of the dashboard that send a browser to GitHub and take it back.

mod setup;
mod sign_in;

use axum::Router;
use axum::routing::get;
use chrono::TimeDelta;
use serde::Deserialize;

pub(crate) use sign_in::can_sign_in;

use super::SETUP_PATH;
use crate::github::GitHub;
use crate::http::App;
use crate::http::dashboard::Visitor;
use crate::platform::error::{Error, Result};
use crate::platform::keys;

const CREATED_PATH: &str = "/github/setup/callback";
const SIGNED_IN_PATH: &str = "/login/github/callback";
/// As long as GitHub keeps the code of a new App.
const TIME_AWAY: TimeDelta = TimeDelta::hours(1);

/// The pages for setting up the App and signing in, which the dashboard serves beside its own.
pub(crate) fn page_routes() -> Router<App> {
    Router::new()
        .route(SETUP_PATH, get(setup::show))
        .route(CREATED_PATH, get(setup::created))
        .route("/login/github", get(sign_in::leave))
        .route(SIGNED_IN_PATH, get(sign_in::arrive))
}

/// What GitHub sends a browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Callback {
    /// Missing if the person said no.
    code: Option<String>,
    state: String,
}

fn signed(visitor: &Visitor, path: &str, rest: &str) -> String {
    format!(
        "github {path} {} {rest}",
        visitor.context.csrf.as_deref().unwrap_or_default()
    )
}

/// A `state` that only this browser can bring back to `path`, and only for a while. It carries `note`.
fn state(github: &GitHub, visitor: &Visitor, path: &str, note: &str) -> Result<String> {
    let rest = format!(
        "{}.{}.{note}",
        (github.clock.now() + TIME_AWAY).timestamp(),
        keys::random_token()?
    );
    Ok(format!(
        "{}.{rest}",
        github.keys.sign(&signed(visitor, path, &rest))
    ))
}

impl Callback {
    /// The note in its state, if that is sound.
    fn note(&self, github: &GitHub, visitor: &Visitor, path: &str) -> Result<&str> {
        let read = || {
            let (signature, rest) = self.state.split_once('.')?;
            let mut parts = rest.splitn(3, '.');
            let in_time = parts.next()?.parse::<i64>().ok()? > github.clock.now().timestamp();
            let note = parts.nth(1)?;
            let is_valid = in_time && github.keys.verify(&signed(visitor, path, rest), signature);
            is_valid.then_some(note)
        };
        read().ok_or_else(|| {
            Error::Forbidden(
                "this was begun in another browser, or over an hour ago; start again".into(),
            )
        })
    }
}
