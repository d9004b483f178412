//! Which commits are on a branch, and in which order, as far as its runs show. It needs no fetch.

use weft_protocol::RepoId;

use super::MAX_RUNS;
use crate::platform::Platform;
use crate::platform::error::Result;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Lineage {
    /// The tip and its latest first parents, newest first.
    pub commits: Vec<String>,
    /// Those that the branch was forced back over, since it last had a plan.
    pub removed: Vec<String>,
}

impl Lineage {
    /// Starts from the ancestors that the branch's newest plan recorded, and follows each move since.
    pub(super) async fn read(platform: &Platform, repo: RepoId, branch: &str) -> Result<Self> {
        let known = sqlx::query!(
            r#"with planned as (
                   select id, commit || ancestors as commits from runs
                   where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule') and plan is not null
                   order by id desc limit 1),
               later as (
                   select id, commit from runs
                   where repo_id = $1 and branch = $2 and event in ('push', 'manual', 'schedule')
                       and id > coalesce((select id from planned), 0)
                   order by id desc limit $3)
               select (select commits from planned), array(select commit from later order by id) as "later!",
                   (select commit from branches where repo_id = $1 and name = $2
                        and moved_after_run >= greatest((select id from planned), (select max(id) from later))) as tip"#,
            repo.0,
            branch,
            MAX_RUNS
        );
        let known = known.fetch_one(&platform.db).await?;
        let mut lineage = Self {
            commits: known.commits.unwrap_or_default(),
            removed: Vec::new(),
        };
        for tip in known.later.into_iter().chain(known.tip) {
            lineage.move_to(tip);
        }
        Ok(lineage)
    }

    fn move_to(&mut self, tip: String) {
        if let Some(place) = self.commits.iter().position(|commit| *commit == tip) {
            self.removed.splice(0..0, self.commits.drain(..place).rev());
        } else if let Some(place) = self.removed.iter().position(|commit| *commit == tip) {
            self.commits
                .splice(0..0, self.removed.drain(..=place).rev());
        } else {
            self.commits.insert(0, tip);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(moves: &str) -> (String, String) {
        let mut lineage = Lineage::default();
        moves.chars().for_each(|tip| lineage.move_to(tip.into()));
        (lineage.commits.concat(), lineage.removed.concat())
    }

    #[test]
    fn a_branch_that_is_forced_back_loses_commits_until_it_returns_to_them() {
        assert_eq!(after("abcd"), ("dcba".into(), String::new()));
        assert_eq!(after("abcdb"), ("ba".into(), "cd".into()));
        assert_eq!(after("abcdbe"), ("eba".into(), "cd".into()));
        assert_eq!(after("abcdac"), ("cba".into(), "d".into()));
    }
}
