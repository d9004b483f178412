//! `weft init`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;
use weft_git::{PipelineFile, Repository};
use weft_pipelines::init::{Draft, FoundTarget};
use weft_pipelines::text::some_of;

use crate::exit::{Exit, Failure};
use crate::local;
use crate::output::style::{WARN, paint};
use crate::output::{self, Format, Table, Text};

/// Write a first pipeline from this repository's CMake, setup.py or pyproject.toml
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  weft init\n  weft init --print > /tmp/weft.yml")]
pub(crate) struct Args {
    /// Print the pipeline, and write no file
    #[arg(long)]
    print: bool,
    /// Replace the pipeline that is there
    #[arg(long, conflicts_with = "print")]
    force: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    /// None with `--print`.
    file: Option<String>,
    #[serde(flatten)]
    draft: Draft,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    let repository = local::repository()?;
    let path = if args.print {
        None
    } else {
        Some(destination(&repository, args.force)?)
    };
    let draft = repository.survey()?.draft();
    if let Some(path) = &path {
        fs::write(path, &draft.pipeline)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let report = Report {
        file: path.map(|path| path.display().to_string()),
        draft,
    };
    args.format
        .show(&report, |Report { file, draft }| match file {
            Some(file) => summary(file, draft),
            None => draft.pipeline.clone(),
        })?;
    if args.print && !args.format.json {
        notes(&report.draft).for_each(output::note);
    }
    Ok(Exit::Yes)
}

fn destination(repository: &Repository, force: bool) -> Result<PathBuf, Failure> {
    let bare = || {
        Failure::usage(
            "this repository is bare, so there is nowhere to write; use `weft init --print`",
        )
    };
    let top = repository.work_tree().ok_or_else(bare)?;
    let [usual, other] = PipelineFile::NAMES.map(|name| top.join(name));
    match [&usual, &other]
        .into_iter()
        .find(|path| path.symlink_metadata().is_ok())
    {
        None => Ok(usual.clone()),
        Some(path) if force => unlinked(path),
        Some(path) => Err(Failure::usage(format_args!(
            "{} exists; compare it with `weft init --print`, or replace it with `weft init --force`",
            path.display()
        ))),
    }
}

/// A link is replaced, not the file that it leads to.
fn unlinked(path: &Path) -> Result<PathBuf, Failure> {
    if path.is_symlink() {
        fs::remove_file(path).with_context(|| format!("cannot replace {}", path.display()))?;
    }
    Ok(path.to_owned())
}

fn summary(file: &str, draft: &Draft) -> String {
    let origin = draft
        .build_file
        .as_ref()
        .map(|file| format!(", which builds from {}", Text(file)))
        .unwrap_or_default();
    let table = Table::of(
        ["VENDOR", "ARCHITECTURES", "TOOLKITS", "FROM"],
        draft.targets.iter().map(row),
        "No targets.",
    );
    let notes: String = notes(draft).map(|note| note + "\n").collect();
    format!(
        "Wrote {}{origin}.\n\n{table}\n{notes}Read it through, then try `weft plan` and `weft replay`.",
        Text(file)
    )
}

fn notes(draft: &Draft) -> impl Iterator<Item = String> {
    draft
        .notes
        .iter()
        .map(|note| format!("{} {}", paint(WARN, "note:"), Text(note)))
}

fn row(target: &FoundTarget) -> [String; 4] {
    let toolkits: Vec<&str> = target
        .toolkits
        .iter()
        .map(|version| version.as_str())
        .collect();
    [
        target.vendor.title().to_owned(),
        some_of(&target.archs),
        if toolkits.is_empty() {
            "any".to_owned()
        } else {
            toolkits.join(", ")
        },
        Text(target.archs_from.as_deref().unwrap_or("-")).to_string(),
    ]
}
