//! How the matrix stands on one commit of a branch, or on a tag.

use weft_pipelines::change::Change;
use weft_pipelines::{Context, Event, Pipeline, Plan};
use weft_protocol::{ArchSupport, ReleaseCell, ReleaseRule, RuleKind};

use super::subject::Subject;
use super::{evidence, quarantined, standing};
use crate::mirrors::{Mirror, tag_ref};
use crate::planning::{self, DefaultTip};
use crate::platform::error::{Error, Result};
use crate::sync::known_tip;

pub(super) struct Matrix {
    pub pipeline: Pipeline,
    pub archs: Vec<ArchSupport>,
    pub required: Vec<ReleaseCell>,
    pub rules: Vec<ReleaseRule>,
}

/// Whether a commit with no pipeline of its own has the default branch fetched for one.
#[derive(Clone, Copy)]
pub(super) enum Freshness {
    Fetch,
    AsKnown,
}

/// Fails with [`Error::BadRequest`] if the commit has no valid pipeline.
pub(super) async fn read(
    mirror: &Mirror<'_>,
    subject: &Subject,
    freshness: Freshness,
) -> Result<Matrix> {
    let (platform, repo) = (mirror.platform(), mirror.repo);
    let default_tip = match freshness {
        Freshness::Fetch => None,
        Freshness::AsKnown => known_tip(platform, repo.id, &repo.default_branch).await?,
    };
    let default_tip = default_tip.map_or(DefaultTip::Fetched, DefaultTip::Known);
    let branch = subject.branch();
    let place = branch.map_or_else(|| tag_ref(&subject.name), str::to_owned);
    let file = planning::pipeline_for(mirror, &place, &subject.commit, default_tip).await?;
    let file = file.ok_or_else(|| {
        Error::BadRequest(format!(
            "{} has no .weft.yml; write one with `weft init`",
            subject.name
        ))
    })?;
    let today = platform.clock.now().date_naive();
    let context = Context {
        default_branch: repo.default_branch.clone(),
        commit: subject.commit.to_string(),
        ..Context::new(Event::Manual, branch.unwrap_or_default(), today)
    };
    let planned = tokio::task::spawn_blocking(move || {
        let pipeline = file
            .parse()
            .map_err(|error| Error::BadRequest(error.to_string()))?;
        Ok::<_, Error>((plan(&pipeline, context), pipeline))
    });
    let (plan, pipeline) = planned.await??;
    let evidence = evidence::read(platform, repo.id, subject, &plan).await?;
    let cells = standing::cells(plan.cells, &evidence);
    let mut archs = standing::archs(&pipeline.targets_on(branch), &cells);
    let mut rules = rules(&pipeline, branch);
    quarantined::add(platform, repo.id, &cells, &mut archs, &mut rules).await?;
    let required = cells
        .into_iter()
        .filter(|judged| judged.cell.required)
        .map(|judged| judged.standing)
        .collect();
    Ok(Matrix {
        rules,
        pipeline,
        archs,
        required,
    })
}

/// What `weft run` would run, so that a branch can always be made ready by it.
fn plan(pipeline: &Pipeline, context: Context) -> Plan {
    let event = [Event::Manual, Event::Push, Event::Pick]
        .into_iter()
        .find(|event| pipeline.has_event(event));
    let context = Context {
        event: event.unwrap_or(Event::Manual),
        ..context
    };
    weft_pipelines::plan(pipeline, Some(pipeline), &Change::default(), &context)
}

fn rules(pipeline: &Pipeline, branch: Option<&str>) -> Vec<ReleaseRule> {
    let rules = pipeline.rules_on(branch).into_iter();
    let rules = rules.map(|rule| ReleaseRule {
        kind: match (rule.is_workaround, rule.skips) {
            (false, _) => RuleKind::Unsupported,
            (true, true) => RuleKind::Skip,
            (true, false) if rule.expect_failure.is_empty() => RuleKind::Env,
            (true, false) => RuleKind::ExpectFailure,
        },
        cells: rule.cells,
        reason: rule.reason,
        tests: rule.expect_failure,
        until: rule.until,
    });
    rules.collect()
}
