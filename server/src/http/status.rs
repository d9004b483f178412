//! Turns errors into replies. This is the only place that gives them status codes.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::{IntoResponse, Response};
use weft_protocol::ErrorBody;

use crate::platform::error::Error;

pub(super) fn status(error: &Error) -> StatusCode {
    match error {
        Error::BadRequest(_) => StatusCode::BAD_REQUEST,
        Error::Unauthorized(_) => StatusCode::UNAUTHORIZED,
        Error::Forbidden(_) => StatusCode::FORBIDDEN,
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Conflict(_) => StatusCode::CONFLICT,
        Error::Gone(_) => StatusCode::GONE,
        Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
        Error::TooSlow(_) => StatusCode::REQUEST_TIMEOUT,
        Error::Upstream(_) | Error::Declined(_) | Error::RateLimited(_) => StatusCode::BAD_GATEWAY,
        Error::Unavailable(_) | Error::Storage(_) => StatusCode::SERVICE_UNAVAILABLE,
        Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let challenge =
            matches!(self, Self::Unauthorized(_)).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (
            status(&self),
            challenge,
            Json(ErrorBody {
                error: self.into_message(),
            }),
        )
            .into_response()
    }
}
