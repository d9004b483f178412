//! Reads the values of flags. An error says how to write one.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use url::Url;
pub(crate) use weft_worker::size::bytes as size;

pub(crate) fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text
        .trim()
        .to_socket_addrs()
        .ok()
        .and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| {
        "write it like 127.0.0.1:8080, or 0.0.0.0:8080 for every interface".to_owned()
    })
}

pub(crate) fn web_address(text: &str) -> Result<String, String> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => {
            Ok(url.as_str().trim_end_matches('/').to_owned())
        }
        _ => Err("write it like https://HOST".to_owned()),
    }
}

pub(crate) fn log_size(text: &str) -> Result<u64, String> {
    let allowed = 1024..=weft_protocol::worker::MAX_LOG;
    Some(size(text)?)
        .filter(|size| allowed.contains(size))
        .ok_or_else(|| "it must be from 1KiB to 2GiB".to_owned())
}

pub(crate) fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub(crate) fn period(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(24 * 60 * 60);
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    Some(time)
        .filter(|time| allowed.contains(time))
        .ok_or_else(|| "it must be from 100ms to 1day".to_owned())
}
