//! The `KEY=VALUE` lines that a job writes to `$WEFT_OUTPUT`, and how they reach the cells that need it.

use std::collections::BTreeMap;

use weft_pipelines::{CellId, Spec, TextPart};

/// Names the file that a job writes its outputs to.
pub const VARIABLE: &str = "WEFT_OUTPUT";
/// Tells a cell with `always` which of its needs did not pass.
pub const UNPASSED_VARIABLE: &str = "WEFT_UNPASSED_NEEDS";
/// The most outputs of one cell.
pub const MAX_KEYS: usize = 100;
/// The most bytes of the file, and so of all keys and values together.
pub const MAX_BYTES: usize = 64 << 10;
/// The most bytes of a variable once its outputs are filled in. Linux refuses one of 128 KiB.
const MAX_FILLED_BYTES: usize = 100 << 10;
const MAX_IMAGE_BYTES: usize = 512;

pub type Outputs = BTreeMap<String, String>;

/// What is wrong with a job's outputs. It never quotes them, since they may hold a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("line {line} of $WEFT_OUTPUT {flaw}")]
    Line { line: usize, flaw: Flaw },
    #[error("an output {0}")]
    Entry(Flaw),
    #[error("$WEFT_OUTPUT has more than {MAX_KEYS} keys; put the rest in an artifact")]
    TooMany,
    #[error("$WEFT_OUTPUT holds more than 64 KiB; put large values in an artifact")]
    TooLarge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("has no `=`; write each output as KEY=VALUE, on one line")]
    NoEquals,
    #[error("has a bad key; before the `=`, use only letters, digits, `_` and `-`")]
    BadKey,
    #[error("is not one line of UTF-8 text without NUL; put other data in an artifact")]
    NotText,
}

/// Reads the file. Of two lines with one key, the later wins.
pub fn parse(file: &[u8]) -> Result<Outputs, Invalid> {
    if file.len() > MAX_BYTES {
        return Err(Invalid::TooLarge);
    }
    let mut outputs = Outputs::new();
    for (line, bytes) in (1..).zip(file.split(|byte| *byte == b'\n')) {
        let entry = parse_line(bytes).map_err(|flaw| Invalid::Line { line, flaw })?;
        outputs.extend(entry.map(|(key, value)| (key.to_owned(), value.to_owned())));
    }
    check(&outputs).map(|()| outputs)
}

/// `None` for a blank line.
fn parse_line(bytes: &[u8]) -> Result<Option<(&str, &str)>, Flaw> {
    let text = str::from_utf8(bytes).map_err(|_| Flaw::NotText)?;
    // A tool that starts what it writes with a byte order mark does so each time that it appends.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\r');
    if text.contains('\0') {
        return Err(Flaw::NotText);
    }
    if text.trim().is_empty() {
        return Ok(None);
    }
    let (key, value) = text.split_once('=').ok_or(Flaw::NoEquals)?;
    check_entry(key, value).map(|()| Some((key, value)))
}

fn check_entry(key: &str, value: &str) -> Result<(), Flaw> {
    let suits_key = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if key.is_empty() || !key.bytes().all(suits_key) {
        Err(Flaw::BadKey)
    } else if value.contains(['\0', '\n', '\r']) {
        Err(Flaw::NotText)
    } else {
        Ok(())
    }
}

/// Whether [`parse`] could have given these, as the server asks of what a runner sends.
pub fn check(outputs: &Outputs) -> Result<(), Invalid> {
    if outputs.len() > MAX_KEYS {
        return Err(Invalid::TooMany);
    }
    let sizes = outputs.iter().map(|(key, value)| key.len() + value.len());
    if sizes.sum::<usize>() > MAX_BYTES {
        return Err(Invalid::TooLarge);
    }
    outputs
        .iter()
        .try_for_each(|(key, value)| check_entry(key, value))
        .map_err(Invalid::Entry)
}

/// What stands for a spec's placeholders.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resolved {
    /// Only the variables that hold an output.
    pub env: BTreeMap<String, String>,
    /// The image's name, if that holds an output.
    pub image: Option<String>,
}

/// Fills in `spec.from_outputs`. An error is the reason for which the cell fails.
pub fn resolve(spec: &Spec, outputs_of_needs: &[(CellId, Outputs)]) -> Result<Resolved, String> {
    let fill = |what: &str, parts: &[TextPart]| {
        let mut text = String::new();
        for part in parts {
            text += match part {
                TextPart::Text(text) => text,
                TextPart::Output { job, key } => match value_of(job, key, outputs_of_needs)? {
                    Some(value) => value,
                    // Its need may have failed before it gave any.
                    None if spec.always => "",
                    None => {
                        return Err(format!(
                            "{job} gave no output `{key}`, which {what} uses; have it write {key}=VALUE to $WEFT_OUTPUT"
                        ));
                    }
                },
            };
            if text.len() > MAX_FILLED_BYTES {
                return Err(format!(
                    "with its outputs filled in, {what} is longer than 100 KiB; put large values in an artifact"
                ));
            }
        }
        Ok(text)
    };
    let mut resolved = Resolved::default();
    for (name, parts) in &spec.from_outputs.env {
        let value = fill(&format!("the variable {name}"), parts)?;
        resolved.env.insert(name.clone(), value);
    }
    if let Some(parts) = &spec.from_outputs.image {
        let name = fill("its `image`", parts)?;
        let is_path = spec.image.as_ref().is_some_and(|image| image.is_artifact);
        check_image_name(&name, is_path)?;
        resolved.image = Some(name);
    }
    Ok(resolved)
}

/// The one value that the cells of `job` gave for `key`.
fn value_of<'a>(
    job: &str,
    key: &str,
    outputs_of_needs: &'a [(CellId, Outputs)],
) -> Result<Option<&'a str>, String> {
    let mut given = outputs_of_needs
        .iter()
        .filter(|(cell, _)| cell.job() == job)
        .filter_map(|(cell, outputs)| Some((cell, outputs.get(key)?)));
    let Some((first, value)) = given.next() else {
        return Ok(None);
    };
    match given.find(|(_, other)| *other != value) {
        Some((second, _)) => Err(format!(
            "{first} and {second} gave different values for the output `{key}`; give each its own key, or need only one of them"
        )),
        None => Ok(Some(value)),
    }
}

/// Podman also takes a name such as `oci-archive:/path`, which would have a job's output choose a file of the runner.
fn check_image_name(name: &str, is_path: bool) -> Result<(), String> {
    const TRANSPORTS: [&str; 8] = [
        "containers-storage",
        "dir",
        "docker-archive",
        "docker-daemon",
        "oci",
        "oci-archive",
        "sif",
        "tarball",
    ];
    let marks = if is_path { "._-/:@=+," } else { "._-/:@" };
    let is_word = name.len() <= MAX_IMAGE_BYTES
        && name.starts_with(|first: char| first.is_ascii_alphanumeric() || is_path)
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    let has_transport = name
        .split_once(':')
        .is_some_and(|(start, _)| TRANSPORTS.contains(&start));
    if is_word && !has_transport && !name.ends_with([':', '@', '/']) {
        return Ok(());
    }
    let shown: String = name.chars().take(100).collect();
    Err(format!(
        "with its outputs filled in, its `image` is {shown:?}, which is not an image's name"
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn outputs(pairs: &[(&str, &str)]) -> Outputs {
        let owned = |(key, value): &(&str, &str)| ((*key).to_owned(), (*value).to_owned());
        pairs.iter().map(owned).collect()
    }

    fn gave(cell: &str, pairs: &[(&str, &str)]) -> (CellId, Outputs) {
        (serde_json::from_value(cell.into()).unwrap(), outputs(pairs))
    }

    fn tag_after(text: &str) -> Vec<TextPart> {
        let (job, key) = ("build".to_owned(), "tag".to_owned());
        vec![
            TextPart::Text(text.to_owned()),
            TextPart::Output { job, key },
        ]
    }

    #[test]
    fn a_file_from_any_system_is_read_and_a_later_line_wins() {
        assert_eq!(
            parse("\u{feff}a=1\r\n\r\n  \nb-2= x=y \nc=\na=é".as_bytes()),
            Ok(outputs(&[("a", "é"), ("b-2", " x=y "), ("c", "")]))
        );
    }

    #[test]
    fn a_bad_line_is_named_by_its_number() {
        let cases: [(&[u8], Flaw); 5] = [
            (b"a=1\nnotes<<EOF", Flaw::NoEquals),
            (b"\na b=1", Flaw::BadKey),
            (b"\n=1", Flaw::BadKey),
            (b"\na=\0", Flaw::NotText),
            (b"\na=\xff", Flaw::NotText),
        ];
        for (file, flaw) in cases {
            assert_eq!(parse(file), Err(Invalid::Line { line: 2, flaw }));
        }
    }

    #[test]
    fn the_limits_hold_for_a_file_and_for_what_a_runner_sends() {
        let keys = |count| String::from_iter((0..count).map(|key| format!("{key}=\n")));
        assert!(parse(keys(MAX_KEYS).as_bytes()).is_ok());
        assert_eq!(parse(keys(MAX_KEYS + 1).as_bytes()), Err(Invalid::TooMany));
        let value = "x".repeat(MAX_BYTES);
        assert!(parse(format!("a={}", &value[2..]).as_bytes()).is_ok());
        assert_eq!(
            parse(format!("a={value}").as_bytes()),
            Err(Invalid::TooLarge)
        );
        assert_eq!(check(&outputs(&[("a", &value)])), Err(Invalid::TooLarge));
        assert_eq!(
            check(&outputs(&[("a", "\0")])),
            Err(Invalid::Entry(Flaw::NotText))
        );
    }

    #[test]
    fn the_cells_of_a_job_must_agree_and_one_must_give_the_key() {
        let mut spec = Spec::default();
        spec.from_outputs.env.insert("TAG".into(), tag_after("v"));
        let (one, two) = (
            gave("build/a", &[("tag", "1")]),
            gave("build/b", &[("tag", "2")]),
        );
        let others = [gave("build/c", &[]), gave("lint", &[("tag", "3")])];
        let agreeing = [&others[..], &[one.clone(), one.clone()]].concat();
        assert_eq!(resolve(&spec, &agreeing).unwrap().env["TAG"], "v1");
        let why = resolve(&spec, &[one, two]).unwrap_err();
        assert!(
            why.starts_with("build/a and build/b gave different"),
            "{why}"
        );
        let why = resolve(&spec, &others).unwrap_err();
        assert!(why.starts_with("build gave no output `tag`"), "{why}");
        spec.always = true;
        assert_eq!(resolve(&spec, &others).unwrap().env["TAG"], "v");
    }

    #[test]
    fn an_image_is_one_plausible_word() {
        let mut spec = Spec::default();
        spec.from_outputs.image = Some(tag_after(""));
        let image = |name| resolve(&spec, &[gave("build", &[("tag", name)])]);
        let good = "ghcr.io:443/a/b_c:1.2-rc@sha256:ab";
        assert_eq!(image(good).unwrap().image.as_deref(), Some(good));
        for bad in [
            "",
            "a b",
            "--privileged",
            "a:",
            "$(x)",
            "oci-archive:/a.tar",
        ] {
            assert!(image(bad).is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_read_reads_the_same_when_written_again(file in "([ab]=|[ab =\r\n\u{feff}\0]){0,12}") {
            if let Ok(outputs) = parse(file.as_bytes()) {
                let again = String::from_iter(outputs.iter().map(|(key, value)| format!("{key}={value}\n")));
                prop_assert_eq!(parse(again.as_bytes()), Ok(outputs));
            }
        }
    }
}
