//! Signing in with a token, and out.

use std::time::Duration;

use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;
use serde::de::IgnoredAny;
use weft_web::pages;

use super::session::{self, Owner};
use super::{Posted, Visitor};
use crate::auth::{Actor, tokens};
use crate::http::App;
use crate::http::status::status;
use crate::platform::error::{Error, Result};
use crate::platform::keys;

const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Deserialize)]
pub(super) struct Destination {
    next: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Credentials {
    token: String,
    next: Option<String>,
}

async fn form(app: &App, visitor: &Visitor, next: &str, problem: Option<&str>) -> Result<Response> {
    visitor.show(pages::sign_in::page(
        &visitor.context,
        next,
        problem,
        app.forge.can_sign_in().await,
    ))
}

pub(super) async fn show(
    State(app): State<App>,
    mut visitor: Visitor,
    Query(asked): Query<Destination>,
) -> Result<Response> {
    // This form needs a cookie to be bound to as well, or another site could sign a browser in as someone else.
    let mut cookie = None;
    if visitor.secret.is_none() {
        let secret = keys::random_token()?;
        cookie = Some(session::cookie(&app, &secret, LIFETIME));
        visitor.bind_forms(&app, secret);
    }
    Ok((
        cookie,
        form(
            &app,
            &visitor,
            session::safe_next(asked.next.as_deref()),
            None,
        )
        .await?,
    )
        .into_response())
}

pub(super) async fn sign_in(
    State(app): State<App>,
    visitor: Visitor,
    Posted(given): Posted<Credentials>,
) -> Result<Response> {
    let next = session::safe_next(given.next.as_deref());
    // A token pasted from a file may bring that file's byte order mark.
    let token = tokens::find(&app, given.token.trim_start_matches('\u{feff}')).await;
    match token.and_then(|token| Actor::try_from(token.clone()).map(|_| token.id)) {
        Ok(token) => {
            if let Some(secret) = &visitor.secret {
                session::end(&app, secret).await?;
            }
            Ok((
                session::start(&app, Owner::Token(token), LIFETIME).await?,
                Redirect::to(next),
            )
                .into_response())
        }
        Err(refusal @ (Error::Unauthorized(_) | Error::Forbidden(_))) => Ok((
            status(&refusal),
            form(&app, &visitor, next, Some(&refusal.into_message())).await?,
        )
            .into_response()),
        Err(error) => Err(error),
    }
}

pub(super) async fn sign_out(
    State(app): State<App>,
    visitor: Visitor,
    _: Posted<IgnoredAny>,
) -> Result<Response> {
    if let Some(secret) = &visitor.secret {
        session::end(&app, secret).await?;
    }
    Ok((session::cookie(&app, "", Duration::ZERO), Redirect::to("/")).into_response())
}
