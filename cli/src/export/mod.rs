//! A plan in the words of another CI system.

mod buildkite;
mod github;

use itertools::Itertools;
use weft_pipelines::{Cell, Plan};

use crate::exit::Failure;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum System {
    /// A GitHub Actions matrix, on one line
    Github,
    /// Steps for `buildkite-agent pipeline upload`
    Buildkite,
}

impl System {
    /// `cells` are some or all of the plan's. More than the system takes is an error: none is ever dropped.
    pub(crate) fn export(self, plan: &Plan, cells: &[&Cell]) -> Result<String, Failure> {
        let (limit, whose) = match self {
            Self::Github => (256, "a GitHub Actions matrix"),
            Self::Buildkite => (500, "one Buildkite upload"),
        };
        if cells.len() > limit {
            return Err(Failure::usage(format_args!(
                "{} cells are more than the {limit} that {whose} takes; emit them in parts with `--cells SELECTOR`, or \
                 plan fewer with `cover`",
                cells.len()
            )));
        }
        match self {
            Self::Github => github::matrix(cells),
            Self::Buildkite => buildkite::steps(plan, cells),
        }
    }
}

/// One line of POSIX shell that runs each of the cell's scripts in the cell's own shell, until one fails.
fn command(cell: &Cell) -> String {
    let run = |script: &String| {
        if let Some(shell) = cell.spec.strict_shell() {
            return format!("{} -c {}", shell.join(" "), quote(script));
        }
        let shell = cell.spec.shell.as_deref().unwrap_or_default().trim();
        let start = if shell.contains("{0}") {
            shell.replace("{0}", r#""$f""#)
        } else {
            format!(r#"{shell} "$f""#)
        };
        format!(
            r#"(f=$(mktemp) && trap 'rm -f "$f"' EXIT && printf %s {} > "$f" && {start})"#,
            quote(script)
        )
    };
    cell.spec.run.iter().map(run).join(" && ")
}

/// Never leaves `\` next to `$`, which Buildkite would read as an escape of its own.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''").replace(r"\$", r"\''$"))
}

fn timeout_minutes(cell: &Cell) -> u64 {
    cell.spec.timeout_secs.div_ceil(60)
}
