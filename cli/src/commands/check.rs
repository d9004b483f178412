//! `weft check`.

use std::path::{Path, PathBuf};

use chrono::Utc;
use serde::Serialize;
use weft_git::{PipelineFile, PlanError, Repository};
use weft_pipelines::{Diagnostic, Pipeline};

use crate::exit::{Exit, Failure};
use crate::local;
use crate::output::{self, Format, Text, count};

/// Find every error and warning in a pipeline
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  weft check\n  weft check ci/next.yml --strict")]
pub(crate) struct Args {
    /// The pipeline [default: the repository's .weft.yml]
    file: Option<PathBuf>,
    /// Exit with 1 if there are warnings
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Checked<'a> {
    file: &'a str,
    valid: bool,
    /// Of the full matrix; none if the file is not valid.
    cells: Option<usize>,
    errors: Vec<&'a Diagnostic>,
    warnings: Vec<&'a Diagnostic>,
}

pub(crate) async fn run(args: Args) -> Result<Exit, Failure> {
    // Outside a clone there are no files to try path patterns on, and all else can still be checked.
    let (file, files) = match local::repository() {
        Ok(repository) => in_clone(&repository, args.file.as_deref())?,
        Err(_) => (outside_a_clone(args.file.as_deref())?, None),
    };
    let (name, today) = (&file.name, Utc::now().date_naive());
    let problems = Pipeline::check_with(name, &file.bytes, &file.included, files.as_deref(), today);
    let (errors, warnings) = (problems.errors().len(), problems.warnings().len());
    let cells = (errors == 0)
        .then(|| file.parse())
        .and_then(Result::ok)
        .map(|it| it.cell_count());
    if args.format.json {
        let (errors, warnings) = (problems.errors().collect(), problems.warnings().collect());
        output::json(&Checked {
            file: name,
            valid: cells.is_some(),
            cells,
            errors,
            warnings,
        })?;
    } else if errors + warnings > 0 {
        output::print(format_args!("{}\n\n", problems.styled()))?;
    }
    let Some(cells) = cells else {
        return Err(Failure::usage(format_args!(
            "{name} has {}",
            count(errors, "error")
        )));
    };
    if !args.format.json {
        let doubts = if warnings > 0 {
            format!(", {}", count(warnings, "warning"))
        } else {
            String::new()
        };
        output::line(format_args!(
            "{} is valid: {}{doubts}",
            Text(name),
            count(cells, "cell")
        ))?;
    }
    Ok(if args.strict && warnings > 0 {
        Exit::No
    } else {
        Exit::Yes
    })
}

fn in_clone(
    repository: &Repository,
    file: Option<&Path>,
) -> Result<(PipelineFile, Option<Vec<String>>), Failure> {
    let state = local::present_state(repository)?;
    let files = repository
        .files(&state)?
        .into_iter()
        .map(|file| file.path)
        .collect();
    Ok((local::pipeline_file(repository, file, &state)?, Some(files)))
}

fn outside_a_clone(file: Option<&Path>) -> Result<PipelineFile, Failure> {
    local::with_includes_from_here(match file {
        Some(file) => local::read_pipeline(file)?,
        None => local::pipeline_in(Path::new("."))?
            .ok_or_else(|| local::failure(PlanError::NoPipeline))?,
    })
}
