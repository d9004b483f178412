//! Which cells `weft exec` runs, and on what.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use weft_git::{PlanRequest, Repository, Sha};
use weft_pipelines::{Cell, CellId, Context, Event, Pipeline, Plan, Selector};

use crate::cell_name::{self, Named};
use crate::exit::Failure;
use crate::local;
use crate::values::name_and_value;

const HOW_TO_DEPLOY: &str =
    "to run it from here all the same, give --deploy and an event of its `when`";

#[derive(clap::Args)]
pub(super) struct Choice {
    /// Its id, or the first parts of it
    cell: String,
    /// The commit to run [default: the working tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// A file that stands for the pipeline
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// The branch to plan for [default: the default branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// A value for one of the pipeline's manual inputs; may be repeated
    #[arg(long = "input", value_name = "NAME=VALUE", value_parser = name_and_value)]
    inputs: Vec<(String, String)>,
    /// Let jobs with `deploy: true` run, as on this event: push, tag, manual, or a schedule's name
    #[arg(long, value_name = "EVENT")]
    deploy: Option<String>,
    /// What jobs get as WEFT_BASE, to measure a change from
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// What jobs get as WEFT_TAG
    #[arg(long, value_name = "NAME", required_if_eq("deploy", "tag"))]
    tag: Option<String>,
}

pub(super) struct Chosen {
    pub commit: Sha,
    /// `WEFT_EVENT` and the other variables that only a run knows.
    pub env: BTreeMap<String, String>,
    /// Each comes after its needs.
    pub cells: Vec<Cell>,
    /// How many of them were asked for by name, as the shards of one cell are.
    pub named: usize,
}

impl Choice {
    pub(super) fn choose(&self, repository: &Repository) -> Result<Chosen, Failure> {
        let (
            request,
            Plan {
                mut cells, skipped, ..
            },
        ) = self.plan_everything(repository)?;
        let mut wanted: BTreeSet<CellId> =
            match cell_name::find(&self.cell, &cells, |cell| &cell.id, &skipped)? {
                Named::Planned(shards) => {
                    shards.into_iter().map(|shard| shard.id.clone()).collect()
                }
                Named::Skipped(cell) => {
                    let why = match self.deploy.is_none() && cell.deploy {
                        true => format!("{}; {HOW_TO_DEPLOY}", cell.why),
                        false => cell.why.clone(),
                    };
                    return Err(Failure::usage(format_args!(
                        "{} cannot run: {why}",
                        cell.id
                    )));
                }
            };
        let named = wanted.len();
        for cell in cells.iter().rev() {
            if wanted.contains(&cell.id) {
                wanted.extend(cell.needs.iter().cloned());
            }
        }
        cells.retain(|cell| wanted.contains(&cell.id));
        if let Some(cell) = cells
            .iter()
            .find(|cell| cell.spec.deploy && self.deploy.is_none())
        {
            return Err(Failure::usage(format_args!(
                "{} is a deploy job; {HOW_TO_DEPLOY}",
                cell.id
            )));
        }
        let context = &request.context;
        let base = self
            .base
            .as_ref()
            .map(|base| local::revision(repository, base))
            .transpose()?;
        let env = [
            ("EVENT", context.event.trigger()),
            ("BRANCH", &context.branch),
            ("COMMIT", &context.commit),
            ("TAG", self.tag.as_deref().unwrap_or_default()),
            ("BASE", base.as_ref().map_or("", Sha::as_str)),
            ("PR", ""),
            ("PR_TITLE", ""),
        ];
        Ok(Chosen {
            env: env
                .map(|(name, value)| (format!("WEFT_{name}"), value.to_owned()))
                .into(),
            commit: request.head,
            cells,
            named,
        })
    }

    /// Every cell that can run at all, whichever triggers select it.
    fn plan_everything(&self, repository: &Repository) -> Result<(PlanRequest, Plan), Failure> {
        let head = match &self.head {
            Some(head) => local::revision(repository, head)?,
            None => local::present_state(repository)?,
        };
        let default = repository.default_branch()?;
        let default_branch = default.as_ref().map_or("main", |(name, _)| name);
        let event = self
            .deploy
            .as_deref()
            .map_or(Event::Manual, Event::from_name);
        let branch = self.branch.as_deref().unwrap_or(default_branch);
        let context = Context {
            default_branch: default_branch.to_owned(),
            commit: head.to_string(),
            requested: vec!["job=*".parse::<Selector>()?],
            inputs: self.inputs.iter().cloned().collect(),
            ..local::context(event, branch)
        };
        let pipeline = self
            .pipeline
            .as_deref()
            .map(local::read_pipeline)
            .transpose()?;
        let fallback = default
            .map(|(_, tip)| repository.read_pipeline(&tip))
            .transpose()?
            .flatten();
        let request = PlanRequest {
            tested: head.clone(),
            base: None,
            head,
            pipeline,
            fallback,
            context,
        };
        let planned = weft_git::plan(repository, &request).map_err(local::failure)?;
        if self.deploy.is_some() || !self.inputs.is_empty() {
            let pipeline = Pipeline::parse(&planned.pipeline.name, &planned.pipeline.bytes);
            self.check(
                &pipeline.map_err(|problems| local::failure(problems.into()))?,
                &request.context,
            )?;
        }
        Ok((request, planned.plan))
    }

    fn check(&self, pipeline: &Pipeline, context: &Context) -> Result<(), Failure> {
        match &self.deploy {
            Some(event) if !pipeline.has_event(&context.event) => Err(Failure::usage(
                format_args!("the pipeline has no trigger or schedule `{event}`; check --deploy"),
            )),
            _ if self.inputs.is_empty() => Ok(()),
            _ => pipeline
                .check_inputs(&context.inputs)
                .map_err(Failure::usage),
        }
    }
}
