//! Takes a webhook: checks its signature, stores the work that it asks for, and only then answers.

use std::borrow::Cow;

use aws_lc_rs::hmac;
use axum::Extension;
use axum::Json;
use axum::body::Body;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::events::Event;
use super::{credentials, inbox};
use crate::github::GitHub;
use crate::http::body::Limit;
use crate::platform::error::{Error, Result};
use crate::platform::text;

/// GitHub sends nothing larger.
const LIMIT: Limit = Limit::for_anyone("a webhook", 25 << 20);
const MAX_HEADER_CHARS: usize = 200;

/// Checks a webhook's signature and stores its event. The reply's `outcome` shows in GitHub's list
/// of deliveries.
pub(super) async fn receive(
    Extension(github): Extension<GitHub>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Value>)> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let body = LIMIT.read(body).await?;
    let secrets = credentials::webhook_secrets(&github).await?;
    verify(&secrets, header("x-hub-signature-256"), &body)?;

    let name = text::line(
        "X-GitHub-Event",
        header("x-github-event").unwrap_or(""),
        MAX_HEADER_CHARS,
    )?;
    let delivery = match header("x-github-delivery") {
        Some(id) => text::line("X-GitHub-Delivery", id, MAX_HEADER_CHARS)?.to_owned(),
        None => hex::encode(Sha256::digest(&*body)),
    };
    let event = Event::parse(name, &payload(&body)?).map_err(|error| {
        Error::BadRequest(format!(
            "this is not a {name} event as GitHub sends it: {error}"
        ))
    })?;
    Ok((
        StatusCode::ACCEPTED,
        Json(json!({"outcome": inbox::store(&github, &delivery, name, event).await?})),
    ))
}

fn verify(secrets: &[&str], signature: Option<&str>, body: &[u8]) -> Result<()> {
    let refuse = |why: &str| Err(Error::Unauthorized(why.to_owned()));
    if secrets.is_empty() {
        return refuse(
            "this server takes no webhooks until WEFT_WEBHOOK_SECRET is set or its App is created",
        );
    }
    let Some(tag) =
        signature.and_then(|signature| hex::decode(signature.strip_prefix("sha256=")?).ok())
    else {
        return refuse(
            "X-Hub-Signature-256 is missing or malformed; give the webhook its secret on GitHub",
        );
    };
    let signed = |secret: &&str| {
        hmac::verify(
            &hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
            body,
            &tag,
        )
        .is_ok()
    };
    if secrets.iter().any(signed) {
        Ok(())
    } else {
        refuse("the signature is wrong; GitHub and Weft must share one secret")
    }
}

/// The JSON in a body: all of it, or the form's field `payload`. Proxies and scripts get the content type wrong.
fn payload(body: &[u8]) -> Result<Cow<'_, [u8]>> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    if body.trim_ascii_start().starts_with(b"{") {
        return Ok(body.into());
    }
    let field = url::form_urlencoded::parse(body).find(|(name, _)| name == "payload");
    field
        .map(|(_, json)| json.into_owned().into_bytes().into())
        .ok_or_else(|| {
            Error::BadRequest(
                "the body must be a JSON object, or a form with one in `payload`".into(),
            )
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "It's a Secret to Everybody";
    const SIGNATURE: &str =
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";

    #[test]
    fn githubs_test_vector_verifies_under_either_secret() {
        assert!(verify(&["another", SECRET], Some(SIGNATURE), b"Hello, World!").is_ok());
    }

    #[test]
    fn nothing_else_verifies() {
        assert!(verify(&[SECRET], Some(SIGNATURE), b"Hello, World!\n").is_err());
        assert!(verify(&[], Some(SIGNATURE), b"Hello, World!").is_err());
        for signature in [
            None,
            Some("sha256="),
            Some(&SIGNATURE[..41]),
            Some(&SIGNATURE[7..]),
        ] {
            assert!(
                verify(&[SECRET], signature, b"Hello, World!").is_err(),
                "{signature:?}"
            );
        }
    }

    #[test]
    fn a_form_holds_the_same_payload_as_json() {
        for body in [r#"{"a": "é+"}"#, "payload=%7B%22a%22%3A+%22%C3%A9%2B%22%7D"] {
            assert_eq!(
                payload(body.as_bytes()).unwrap(),
                r#"{"a": "é+"}"#.as_bytes()
            );
        }
        assert!(payload(b"[]").is_err());
    }
}
