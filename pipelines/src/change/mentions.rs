//! Finds the architectures that a title, a path or a line of code names.

use std::collections::BTreeSet;

/// An architecture that a change names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// As [`architectures_in`] spells it.
    pub arch: String,
    /// Such as `a changed line of ops/conv.cu` or `the path kernels/gfx90a/gemm.s`.
    pub place: String,
}

/// The architectures that `text` names, in lower case and without suffixes: `sm_90`, `gfx90a`, `pvc`.
pub fn architectures_in(text: &str) -> BTreeSet<String> {
    let text = text.to_ascii_lowercase().replace("sm_", "sm");
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter_map(|word| match word.strip_prefix("sm").map(|rest| rest.trim_end_matches(['a', 'f'])) {
            Some(number) if number.parse::<u16>().is_ok() => Some(format!("sm_{number}")),
            _ => word.starts_with("gfx").then(|| word.to_owned()),
        })
        .collect()
}
