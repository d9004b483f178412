//! Wording that several messages share, and the check of a line that a person typed.

pub(crate) use weft_model::text::{clip, count, list};

use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::platform::error::{Error, Result};

/// `text`, trimmed, if it is one line of 1 to `most` characters.
pub(crate) fn line<'a>(what: &str, text: &'a str, most: usize) -> Result<&'a str> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > most || text.contains(char::is_control) {
        return Err(Error::BadRequest(format!(
            "{what} must be one line of 1 to {most} characters"
        )));
    }
    Ok(text)
}

/// `text` with each run of white space made one space.
pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().join(" ")
}

/// A short stand-in for `value`, to tell later whether it has changed.
pub(crate) fn digest(value: &serde_json::Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..16])
}
