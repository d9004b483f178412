//! The support table of a release's notes.

use weft_pipelines::{Version, catalog};
use weft_protocol::{ArchSupport, Exclusion, Readiness, Sha};

use crate::forge::markdown::{GAP, is_unsafe};

pub(crate) fn markdown(branch: &str, commit: &Sha, archs: &[ArchSupport]) -> String {
    let heading = "| Architecture | Status | Tested with | Minimum | Not covered |\n| --- | --- | --- | --- | --- |\n";
    let rows: String = archs.iter().map(row).collect();
    format!("{heading}{rows}\nAs tested on {} at {}.\n", text(branch), commit.short())
}

fn row(arch: &ArchSupport) -> String {
    let toolkits = |versions: &[Version]| match versions {
        [] => "-".to_owned(),
        _ => format!(
            "{} {}",
            arch.vendor.toolkit_title(),
            Vec::from_iter(versions.iter().map(Version::as_str)).join(", ")
        ),
    };
    let status = match arch.state {
        Readiness::Tested if arch.declared => "tested, on declared GPUs",
        Readiness::Tested => "tested",
        _ if arch.declared => "partly tested, on declared GPUs",
        _ if !arch.toolkits.is_empty() => "partly tested",
        Readiness::BuiltOnly => "built, not run",
        Readiness::Failing => "failing",
        Readiness::Waived => "waived",
        Readiness::Unsupported => "unsupported",
        Readiness::Stale | Readiness::NeverRun => "not tested",
    };
    let excluded = |Exclusion { toolkits: versions, why }: &Exclusion| {
        let why = text(why.strip_prefix(&format!("{status}: ")).unwrap_or(why));
        if versions.is_empty() { why } else { format!("{}: {why}", toolkits(versions)) }
    };
    let family = catalog::family(&arch.arch).map(|family| format!(" ({family})")).unwrap_or_default();
    format!(
        "| {} {}{family} | {status} | {} | {} | {} |\n",
        arch.vendor.title(),
        text(&arch.arch),
        toolkits(&arch.toolkits),
        toolkits(arch.minimum.as_slice()),
        Vec::from_iter(arch.exclusions.iter().map(excluded)).join("; ")
    )
}

/// Keeps text inside its cell and free of markup and mentions. Unlike in a comment, an issue's number stays a link.
fn text(text: &str) -> String {
    let escaped = |(at, c): (usize, char)| match c {
        '_' if text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric) => {
            c.into()
        }
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '&' | '|' | '~' | '$' => format!("\\{c}"),
        '@' => format!("@{GAP}"),
        _ if is_unsafe(c) => " ".to_owned(),
        _ => c.into(),
    };
    text.char_indices().map(escaped).collect()
}
