//! Reads the values of flags. An error says how to write one.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use url::Url;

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

/// `20GiB`, `500 MB`, `4k` or a number of bytes.
pub(crate) fn size(text: &str) -> Result<u64, String> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let scale = |(prefix, power): (char, u32)| match unit.trim().strip_prefix(prefix)? {
        "" | "ib" => Some(1024_u64.pow(power)),
        "b" => Some(1000_u64.pow(power)),
        _ => None,
    };
    let scale = if matches!(unit.trim(), "" | "b") {
        Some(1)
    } else {
        "kmgt".chars().zip(1..).find_map(scale)
    };
    let bytes = number
        .parse::<u64>()
        .ok()
        .zip(scale)
        .and_then(|(number, scale)| number.checked_mul(scale));
    bytes.ok_or_else(|| "write a whole number and a unit, such as 500MiB or 20GiB".to_owned())
}

pub(crate) fn log_size(text: &str) -> Result<u64, String> {
    let allowed = 1024..=weft_protocol::worker::MAX_LOG;
    Some(size(text)?)
        .filter(|size| allowed.contains(size))
        .ok_or_else(|| "it must be from 1KiB to 2GiB".to_owned())
}

pub(crate) fn period(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(24 * 60 * 60);
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    Some(time)
        .filter(|time| allowed.contains(time))
        .ok_or_else(|| "it must be from 100ms to 1day".to_owned())
}

#[cfg(test)]
mod tests {
    use super::size;

    #[test]
    fn a_size_is_read_in_either_kind_of_unit() {
        assert_eq!(
            ["7", "4k", "2 MB", "1GiB"].map(|text| size(text).unwrap()),
            [7, 4096, 2_000_000, 1 << 30]
        );
        for bad in ["", "GiB", "1.5G", "-1", "3 apples", "99999999999T"] {
            assert!(size(bad).is_err(), "{bad}");
        }
    }
}
