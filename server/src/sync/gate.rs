//! Reads the gate of a commit, which several pull requests and a merge group can share.

use itertools::Itertools;
use weft_model::gate::{self, Candidate, GateState, Voice};
use weft_protocol::{PullNumber, RepoId, RunId, Sha};

use crate::platform::Platform;
use crate::platform::error::Result;
use crate::runs::{self, Overview};

pub(crate) struct Gate {
    pub state: GateState,
    pub description: String,
    /// The run that decides it.
    pub run: Overview,
    /// The runs on the commit that speak for an open pull request or a queued group.
    pub current: Vec<Candidate>,
    /// An event about one of the commit's pull requests has yet to be acted on.
    pub has_unread_event: bool,
    /// The open pull requests on the commit that have no run of it.
    pub unstarted: Vec<PullNumber>,
}

impl Gate {
    /// Whether Weft knows of nothing that may yet change the gate's inputs. Only then may a success be written.
    pub(crate) fn is_up_to_date(&self) -> bool {
        !self.has_unread_event && self.unstarted.is_empty()
    }
}

/// `None` if no pull request or merge group has had a run on the commit.
pub(crate) async fn read(platform: &Platform, repo: RepoId, commit: &Sha) -> Result<Option<Gate>> {
    let mut db = platform.db.snapshot().await?;
    let rows = sqlx::query!(
        r#"select r.id,
               exists (select from merge_groups g
                       where g.repo_id = $1 and g.head = $2 and g.run_id = r.id and g.state = 'queued') as "is_queued!",
               exists (select from pulls p where p.repo_id = $1 and p.number = r.pr and p.run_id = r.id and p.open)
                   as "is_open!",
               (select auto_approve <> '[]' from repos where id = $1) as "has_rules!"
           from runs r where r.repo_id = $1 and r.commit = $2 and r.event in ('pull_request', 'merge_group')
           order by r.id desc"#,
        repo.0,
        commit.as_str()
    );
    let mut rows = rows.fetch_all(&mut db).await?;
    let latest = rows.first().map(|row| row.id);
    rows.retain(|row| row.is_queued || row.is_open || Some(row.id) == latest);
    let overviews = runs::overviews(&mut db, &rows.iter().map(|row| row.id).collect_vec()).await?;
    let candidates = rows.iter().zip(&overviews).map(|(row, run)| {
        let voice = match (row.is_queued, row.is_open) {
            (true, _) => Voice::LiveGroup,
            (_, true) if run.record.head.needs_approval() => Voice::UnapprovedPull,
            (_, true) => Voice::OpenPull,
            _ => Voice::Past,
        };
        Candidate {
            run: RunId(row.id),
            voice,
            state: match run.gate() {
                // Planning decides whether a rule approves it, so nobody is asked to before that.
                GateState::AwaitingApproval if row.has_rules && run.record.head.wants_plan() => {
                    GateState::Pending
                }
                state => state,
            },
        }
    });
    let mut current: Vec<_> = candidates.collect();
    let Some(deciding) = gate::deciding(&current).copied() else {
        return Ok(None);
    };
    let Some(run) = overviews
        .into_iter()
        .find(|run| run.record.id == deciding.run)
    else {
        return Ok(None);
    };
    current.retain(|candidate| candidate.voice != Voice::Past);

    let unknown = sqlx::query!(
        r#"select exists (
                   select from pull_events e where repo_id = $1 and not applied
                       and (head = $2 or number in (select number from pulls where repo_id = $1 and head = $2 and open)))
                   as "has_unread_event!",
               array(select number from github_pulls where repo_id = $1 and head = $2
                     except select number from pulls where repo_id = $1 and head = $2 and open and run_id is not null) as "unstarted!""#,
        repo.0,
        commit.as_str()
    );
    let unknown = unknown.fetch_one(&mut db).await?;
    let is_pull = deciding.voice != Voice::LiveGroup;
    let description = match deciding.state == run.gate() {
        true => run.gate_description(),
        false => "Finding out whether a rule approves this commit.".to_owned(),
    };
    let description = match run.record.pr {
        Some(number) if current.len() > 1 => format!("#{number}: {description}"),
        _ => description,
    };
    Ok(Some(Gate {
        state: deciding.state,
        description,
        run,
        current,
        has_unread_event: is_pull && unknown.has_unread_event,
        unstarted: if is_pull {
            unknown.unstarted.into_iter().map(PullNumber).collect()
        } else {
            Vec::new()
        },
    }))
}
