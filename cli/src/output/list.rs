//! Lists and warnings, which end most reports.

use std::fmt;

use anstyle::Style;

use super::Text;
use super::style::{WARN, paint};

pub(super) const MOST_LISTED: usize = 20;

/// Nothing, if there are no items.
pub(super) fn write_list(
    f: &mut fmt::Formatter,
    style: Style,
    heading: &str,
    items: impl Iterator<Item = String>,
) -> fmt::Result {
    let items: Vec<String> = items.collect();
    if !items.is_empty() {
        writeln!(f, "\n{}", paint(style, heading))?;
    }
    items
        .iter()
        .take(MOST_LISTED)
        .try_for_each(|item| writeln!(f, "  {item}"))?;
    if items.len() > MOST_LISTED {
        writeln!(
            f,
            "  and {} more; --json lists them all",
            items.len() - MOST_LISTED
        )?;
    }
    Ok(())
}

pub(crate) fn warning(text: &str) -> String {
    format!("{} {}", paint(WARN, "warning:"), Text(text))
}

pub(super) fn write_warnings(f: &mut fmt::Formatter, warnings: &[String]) -> fmt::Result {
    warnings
        .iter()
        .try_for_each(|text| writeln!(f, "{}", warning(text)))
}
