//! Records a run before anything is fetched, so that its gate is pending from the start, and changes its inputs.

use sqlx::types::Json;
use weft_model::run::{Command, Head};
use weft_pipelines::{Description, Selector};
use weft_protocol::{RepoId, RunId, Sha};

use super::Locked;
use super::plan::StoredFacts;
use crate::platform::error::{Error, Result};
use crate::platform::tasks::Track;
use crate::platform::{Tx, text};
use crate::runs::{Event, Inputs, MAX_TITLE, NewRun};

const MAX_REQUESTS: usize = 50;

pub(crate) async fn create(tx: &mut Tx, run: NewRun) -> Result<RunId> {
    // An approval binds a commit, so it also holds when the pull request is retargeted or reopened.
    let earlier = sqlx::query!(
        r#"select max(approved_by) filter (where pr = $3) as approver,
               count(*) filter (where event in ('pull_request', 'merge_group')) as "gates!"
           from runs where repo_id = $1 and commit = $2"#,
        run.repo.0,
        run.commit.as_str(),
        run.pr.map(|pr| pr.0)
    );
    let earlier = earlier.fetch_one(&mut **tx).await?;
    let status = Head::first_status(run.fork, earlier.approver.is_some());
    let id = sqlx::query_scalar!(
        "insert into runs (repo_id, event, pr, parent_id, branch, commit, base, title, actor, fork, inputs, created_at,
                           queued_at, approved_by, status, head_branch)
         values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $12, $13, $14, $15) returning id",
        run.repo.0,
        run.event.as_str(),
        run.pr.map(|pr| pr.0),
        run.parent.map(|parent| parent.0),
        run.branch,
        run.commit.as_str(),
        run.base.as_ref().map(Sha::as_str),
        text::clip(&run.title, MAX_TITLE),
        run.actor,
        run.fork,
        Json(&run.inputs) as _,
        tx.now,
        earlier.approver,
        status.as_str(),
        run.head_branch
    );
    let id = RunId(id.fetch_one(&mut **tx).await?);
    tx.enqueue(Event::PlanWanted {
        repo: run.repo,
        run: id,
        is_counted: true,
        track: Track::Slow,
    });
    if run.event.gates() {
        let event = if earlier.gates > 0 {
            Event::gate_may_fall
        } else {
            Event::gate_changed
        };
        tx.enqueue(event(run.repo, &run.commit));
    }
    if run.event.marks_commit() {
        tx.enqueue(Event::mark_changed(run.repo, &run.commit));
    }
    Ok(id)
}

/// Asks for the plan of each run that waits for one and has no task to make it, as an upgrade can leave it.
pub(crate) async fn resume_planning(tx: &mut Tx, repo: RepoId) -> Result<()> {
    let waiting = sqlx::query_scalar!(
        r#"select id as "id!" from (
               select id from runs where repo_id = $1 and unreachable and outage is not null
               union select id from runs
               where repo_id = $1 and inputs_version <> planned_version and plan is not null and not superseded) waiting
           where not exists (select from tasks where key = 'prepare ' || waiting.id)"#,
        repo.0
    );
    for run in waiting.fetch_all(&mut **tx).await? {
        tx.enqueue(Event::PlanWanted {
            repo,
            run: run.into(),
            is_counted: true,
            track: Track::Slow,
        });
    }
    Ok(())
}

impl Locked<'_> {
    /// Takes in a pull request's title, labels and draft state. If they could alter its plan, the plan is out of date.
    pub(crate) async fn describe(&mut self, new: &Description) -> Result<()> {
        let stored = sqlx::query!(
            r#"select title, inputs as "inputs: Json<Inputs>", plan_facts as "facts: Json<StoredFacts>" from runs where id = $1"#,
            self.record.id.0
        );
        let stored = stored.fetch_one(&mut **self.tx).await?;
        let Json(inputs) = stored.inputs;
        let old = Description {
            title: stored.title,
            labels: inputs.labels.clone(),
            draft: inputs.draft,
        };
        let new = Description {
            title: text::clip(&new.title, MAX_TITLE),
            ..new.clone()
        };
        if old == new {
            return Ok(());
        }
        let plan_stands = self.record.head.has_current_plan()
            && stored
                .facts
                .is_some_and(|facts| !facts.is_altered_by(&old, &new));
        sqlx::query!(
            "update runs set title = $2, inputs = $3,
                 planned_title = case when $4 then $2 else coalesce(planned_title, title) end
             where id = $1",
            self.record.id.0,
            new.title,
            Json(Inputs {
                labels: new.labels,
                draft: new.draft,
                ..inputs
            }) as _,
            plan_stands
        )
        .execute(&mut **self.tx)
        .await?;
        if !plan_stands {
            self.apply(Command::InputsChanged).await?;
        }
        Ok(())
    }

    /// Asks for the matching cells to be added to the plan.
    pub(in crate::runs) async fn request_cells(&mut self, selector: Selector) -> Result<()> {
        let mut inputs = self.inputs().await?;
        if inputs.requested.contains(&selector) {
            return Ok(());
        }
        if inputs.requested.len() >= MAX_REQUESTS {
            return Err(Error::BadRequest(format!(
                "a run takes {MAX_REQUESTS} requests for cells at most; push again"
            )));
        }
        inputs.requested.push(selector);
        sqlx::query!(
            "update runs set inputs = $2 where id = $1",
            self.record.id.0,
            Json(inputs) as _
        )
        .execute(&mut **self.tx)
        .await?;
        self.apply(Command::InputsChanged).await.map(drop)
    }

    /// Lets a fork's commit run, in the name of `actor`.
    pub(crate) async fn approve(&mut self, actor: &str) -> Result<()> {
        self.apply(Command::Approve).await?;
        sqlx::query!(
            "update runs set approved_by = coalesce(approved_by, $2) where id = $1",
            self.record.id.0,
            actor
        )
        .execute(&mut **self.tx)
        .await?;
        Ok(())
    }

    pub(crate) async fn inputs(&mut self) -> Result<Inputs> {
        let inputs = sqlx::query_scalar!(
            r#"select inputs as "inputs: Json<Inputs>" from runs where id = $1"#,
            self.record.id.0
        );
        Ok(inputs.fetch_one(&mut **self.tx).await?.0)
    }
}
