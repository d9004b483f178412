//! What forms send.

use std::fmt::Display;
use std::str::FromStr;

use axum::extract::{FromRequest, FromRequestParts, Request};
use serde::de::DeserializeOwned;

use super::Visitor;
use crate::http::App;
use crate::http::body::Limit;
use crate::platform::error::{Error, Result};

const MAX_FORM: usize = 64 << 10;

/// A form that is known to come from one of the visitor's own pages.
pub(super) struct Posted<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Posted<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let visitor = Visitor::from_request_parts(&mut parts, app).await?;
        let body = Limit::for_anyone("a form", MAX_FORM).read(body).await?;
        let malformed = |_| {
            Error::BadRequest(
                "this form lacks a field, or has one that it cannot use; reload its page and try again".into(),
            )
        };
        let fields: Vec<(String, String)> =
            serde_urlencoded::from_bytes(&body).map_err(malformed)?;
        if !visitor.sent_form(app, field(&fields, "csrf").unwrap_or_default()) {
            let advice = "this form is out of date or came from another site; allow cookies, reload the page and try again";
            return Err(Error::Forbidden(advice.into()));
        }
        visitor.sent_fields.get_or_init(|| fields);
        serde_urlencoded::from_bytes(&body)
            .map(Self)
            .map_err(malformed)
    }
}

pub(super) fn field<'a>(fields: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let (_, value) = fields.iter().find(|(other, _)| other == name)?;
    Some(value)
}

/// A field that may be left empty.
pub(super) fn optional<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<Option<T>> {
    let given = Some(text.trim()).filter(|text| !text.is_empty());
    given
        .map(str::parse)
        .transpose()
        .map_err(|error| Error::BadRequest(format!("cannot use this {name}: {error}")))
}
