//! Takes what identifies a machine out of a capture: its GPUs' serial numbers, and the names of its host and user.
//!
//! Equal serial numbers stay equal and different ones different, since detection compares them.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::platform;

/// A host or a user with one of these names is nobody in particular, and detection looks for the same words.
const COMMON_NAMES: &str = "localhost root nvidia amd intel cuda rocm oneapi gpu tegra linux node nodes device \
    sys dev usr opt proc bin lib local home compiler core version files links commands programs variables name index ok";

/// A UUID in NVIDIA's forms, perhaps cut short; ROCm's name for a card; or a serial number in a KFD node's properties.
static SERIAL: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\b(?<key>unique_id|hive_id) (?<decimal>[1-9][0-9]*)",
        r"\bGPU-(?<rocm>[[:xdigit:]]{16})\b",
        r"\b(?<kind>GPU-|MIG-)(?<uuid>[[:xdigit:]][-[:xdigit:]]*)\b",
        r"\b(?<bare>[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})\b",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid, as the tests show")
});

/// Words to hide, each with what takes its place.
pub(super) struct Names(Vec<(Regex, &'static str)>);

impl Names {
    pub(super) fn of_this_machine() -> Self {
        let (host, user) = (platform::host_name(), platform::user_name());
        Self::new(&host.unwrap_or_default(), &user.unwrap_or_default())
    }

    fn new(host: &str, user: &str) -> Self {
        let short_host = host.split('.').next().unwrap_or_default();
        let is_telling = |name: &str| {
            name.len() > 2
                && name.contains(char::is_alphabetic)
                && !COMMON_NAMES.split_whitespace().any(|word| word == name)
        };
        let patterns = [(host, "HOST"), (short_host, "HOST"), (user, "USER")]
            .into_iter()
            .filter(|(name, _)| is_telling(name))
            .map(|(name, instead)| (format!(r"\b{}\b", regex::escape(name)), instead))
            .chain([(r"/home/[^/\s]+".to_owned(), "/home/USER")]);
        let compile = |(pattern, instead): (String, _)| Some((Regex::new(&pattern).ok()?, instead));
        Self(patterns.filter_map(compile).collect())
    }
}

pub(super) fn hide(capture: &mut Value, names: &Names) {
    let mut serials = Vec::new();
    each_text(capture, &mut |text| {
        serials.extend(SERIAL.captures_iter(text).map(|found| serial(&found)));
    });
    // A variable may name a GPU by the start of its UUID, which must find the whole one first.
    serials.sort_by_key(|serial| std::cmp::Reverse(serial.len()));
    let serials = Vec::from_iter(itertools::Itertools::unique(serials.into_iter()));
    let stand_in = |found: &Captures| {
        let serial = serial(found);
        let position = serials.iter().position(|it| it.starts_with(&serial));
        let number = position.unwrap_or_default() + 1;
        match (found.name("key"), found.name("rocm")) {
            (Some(key), _) => format!("{} {number}", key.as_str()),
            (_, Some(_)) => format!("GPU-{number:016x}"),
            _ => {
                let kind = found.name("kind").map_or("", |kind| kind.as_str());
                format!("{kind}{number:08x}-0000-0000-0000-000000000000")
            }
        }
    };
    each_text(capture, &mut |text| {
        *text = SERIAL.replace_all(text, &stand_in).into_owned();
        for (name, instead) in &names.0 {
            *text = name.replace_all(text, *instead).into_owned();
        }
    });
}

/// In hexadecimal, whichever way it was written.
fn serial(found: &Captures) -> String {
    let group = |name| found.name(name).map(|it| it.as_str());
    let decimal =
        group("decimal").map(|digits| format!("{:016x}", digits.parse().unwrap_or(u64::MAX)));
    let written = || group("rocm").or(group("uuid")).or(group("bare"));
    decimal.unwrap_or_else(|| written().unwrap_or_default().to_lowercase())
}

/// Visits the keys of maps too, since they hold paths and command lines.
fn each_text(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(map) => {
            for (mut key, mut item) in std::mem::take(map) {
                visit(&mut key);
                each_text(&mut item, visit);
                map.insert(key, item);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn serial_numbers_and_names_go_and_what_was_equal_stays_equal() {
        let mut capture = json!({
            "smi -i GPU-5d1c2a37-0b6e-4f0a-9c55-3e8f6a7b1d20": "H100-MIG-1g.10gb on rack7.example.com (rack7)",
            "variables": ["GPU-5d1c", "GPU-00000000000000ff", "/home/someone/venv", "/scratch/builder/rocm"],
            "nodes": ["unique_id 255\nhive_id 0", "unique_id 255", "unique_id 77"],
        });
        hide(&mut capture, &Names::new("rack7.example.com", "builder"));
        let uuid = "GPU-00000001-0000-0000-0000-000000000000";
        let expected = json!({
            format!("smi -i {uuid}"): "H100-MIG-1g.10gb on HOST (HOST)",
            "variables": [uuid, "GPU-0000000000000002", "/home/USER/venv", "/scratch/USER/rocm"],
            "nodes": ["unique_id 2\nhive_id 0", "unique_id 2", "unique_id 3"],
        });
        assert_eq!(capture, expected);
    }

    #[test]
    fn a_host_that_is_named_after_its_vendor_spoils_nothing() {
        let mut capture = json!({"/dev/nvidia-uvm": "nvidia,tegra234"});
        let before = capture.clone();
        hide(&mut capture, &Names::new("nvidia", "root"));
        assert_eq!(capture, before);
    }
}
