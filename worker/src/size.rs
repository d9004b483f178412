//! Reads sizes in flags and in the file of pools. An error says how to write one.

/// `20GiB`, `500 MB`, `4k` or a number of bytes.
pub fn bytes(text: &str) -> Result<u64, String> {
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

/// The size of some memory, in whole MiB.
pub fn mebibytes(text: &str) -> Result<u64, String> {
    Some(bytes(text)? >> 20)
        .filter(|size| *size > 0)
        .ok_or_else(|| "write at least 1MiB, with its unit, such as 80GiB".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_read_in_either_kind_of_unit() {
        assert_eq!(
            ["7", "4k", "2 MB", "1GiB"].map(|text| bytes(text).unwrap()),
            [7, 4096, 2_000_000, 1 << 30]
        );
        for bad in ["", "GiB", "1.5G", "-1", "3 apples", "99999999999T"] {
            assert!(bytes(bad).is_err(), "{bad}");
        }
    }
}
