//! What people do during the storm. Each deed goes on beside it, since a webhook or a request may hang.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use weft_demo::github::{Pull, Repo};
use weft_protocol::{Client, PullNumber, Retry, RunFilter, Timestamp, Waive};

use super::{LABEL, OTHER_BASE};
use crate::harness::*;

/// How often a person asks, while Weft is away or the run is not yet far enough.
const TRIES: u32 = 10;
const BETWEEN_TRIES: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Deed {
    Retry,
    Waive,
    Relabel,
    Retarget,
}

pub(super) struct People {
    repo: Repo,
    client: Client,
    opened: u32,
    /// Each deed, its pull request, and when it was begun.
    deeds: Vec<(Deed, i64, Timestamp)>,
    /// Each commit, and a cell that must fail on it.
    defects: Vec<(String, &'static str)>,
    under_way: JoinSet<Vec<(String, &'static str)>>,
    /// Pull requests take their branches' names in turn.
    opening: Arc<Mutex<()>>,
}

impl People {
    pub(super) fn new(repo: Repo, weft_url: &str) -> Self {
        Self {
            repo,
            client: Client::new(weft_url, ADMIN_TOKEN.into()).unwrap(),
            opened: 0,
            deeds: Vec::new(),
            defects: Vec::new(),
            under_way: JoinSet::new(),
            opening: Arc::default(),
        }
    }

    /// Opens a pull request, which may have defects, and may push to it again at once.
    pub(super) fn open_pull(&mut self, random: &mut fastrand::Rng) {
        self.opened += 1;
        let text = self.opened.to_string();
        let (defect, failing): (_, &[_]) = match random.u8(..4) {
            0 => ("broken-sm_75", &["test/sm_75"]),
            1 => ("sloppy", &["strict", "compat"]),
            _ => ("sound", &[]),
        };
        let pushes_again = random.u8(..3) == 0;
        let repo = self.repo.clone();
        let opening = self.opening.clone();
        self.under_way.spawn(async move {
            let turn = opening.lock().await;
            let pull = repo
                .open_pull("Change", &[("change", &text), (defect, "")])
                .await
                .unwrap();
            drop(turn);
            let mut heads = vec![pull.head()];
            if pushes_again {
                tokio::time::sleep(Duration::from_secs(1)).await;
                heads.push(
                    pull.push("Change again", &[("change", &format!("{text} again"))])
                        .await
                        .unwrap(),
                );
            }
            heads
                .iter()
                .flat_map(|head| failing.iter().map(|cell| (head.clone(), *cell)))
                .collect()
        });
    }

    /// Does something to one of the pull requests.
    pub(super) fn meddle(&mut self, random: &mut fastrand::Rng) {
        let deed = [
            Deed::Retry,
            Deed::Waive,
            Deed::Relabel,
            Deed::Relabel,
            Deed::Retarget,
        ][random.usize(..5)];
        let number = random.i64(1..=self.opened.into());
        let cells = ["job=test", "job=strict or job=compat", "all"][random.usize(..3)];
        let Some(pull) = self
            .repo
            .pulls()
            .into_iter()
            .find(|pull| pull.number() == number)
        else {
            return;
        };
        self.deeds.push((deed, number, Utc::now()));
        let client = self.client.clone();
        self.under_way.spawn(async move {
            match deed {
                Deed::Retry | Deed::Waive => insist(&client, deed, number, cells).await,
                Deed::Relabel if is_labelled(&pull) => pull.unlabel(LABEL).await.unwrap(),
                Deed::Relabel => pull.label(LABEL).await.unwrap(),
                Deed::Retarget if pull.base() == OTHER_BASE => pull.retarget("main").await.unwrap(),
                Deed::Retarget => pull.retarget(OTHER_BASE).await.unwrap(),
            }
            Vec::new()
        });
    }

    /// Waits for all that is under way.
    pub(super) async fn finish(&mut self) {
        while let Some(defects) = within("a person to finish", self.under_way.join_next()).await {
            self.defects.extend(defects.unwrap());
        }
    }

    /// Whether one of `wanted` was begun on a pull request before `time`.
    pub(super) fn did(&self, wanted: &[Deed], pull: i64, time: Timestamp) -> bool {
        self.deeds
            .iter()
            .any(|(deed, number, begun)| wanted.contains(deed) && *number == pull && *begun <= time)
    }

    pub(super) fn must_fail(&self, commit: &str, cell: &str) -> bool {
        self.defects
            .iter()
            .any(|defect| defect.0 == commit && defect.1 == cell)
    }
}

pub(super) fn is_labelled(pull: &Pull) -> bool {
    pull.labels().iter().any(|label| label == LABEL)
}

/// Retries or waives `cells` of a pull request's newest run.
async fn insist(client: &Client, deed: Deed, pull: i64, cells: &str) {
    let ask = async || {
        let runs = client
            .runs(&RunFilter {
                pr: Some(PullNumber(pull)),
                ..RunFilter::default()
            })
            .await
            .ok()?;
        let run = runs.iter().find(|run| run.parent.is_none())?.id;
        match deed {
            Deed::Waive => client
                .waive(
                    run,
                    &Waive {
                        cells: cells.into(),
                        reason: "It is known".into(),
                    },
                )
                .await
                .ok(),
            _ => client
                .retry(
                    run,
                    &Retry {
                        cells: Some(cells.into()),
                    },
                )
                .await
                .ok(),
        }
    };
    for _ in 0..TRIES {
        if ask().await.is_some() {
            return;
        }
        tokio::time::sleep(BETWEEN_TRIES).await;
    }
}
