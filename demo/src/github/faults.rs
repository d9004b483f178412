use super::Site;
use super::model::{PullRequest, World};

/// Ways to misbehave. Each lasts until it is switched off.
///
/// Some things need no switch: size limits hold, a completed check cannot be reopened, a personal token cannot write
/// checks, `refs/pull/N/merge` goes stale, and an App without the permission cannot push workflow files.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// Webhooks are logged as failed, and never sent.
    pub drop_deliveries: bool,
    /// Each webhook is sent three times: twice under one id, and once under another.
    pub repeat_deliveries: bool,
    /// Webhooks wait for [`super::GitHub::release_deliveries`].
    pub hold_deliveries: bool,
    pub form_deliveries: bool,
    /// The API and git answer 502, with a page of HTML.
    pub outage: bool,
    /// The API answers with a body that never ends.
    pub endless_replies: bool,
    /// Git alone answers 503.
    pub git_outage: bool,
    /// Git takes requests, and answers them only once this is switched off.
    pub hang_git: bool,
    /// A request for the list of issues is never answered.
    pub hang_issue_lists: bool,
    /// Reading or listing pull requests is answered with 502.
    pub fail_pull_reads: bool,
    /// The API gives pull requests as they were when this was switched on, and 404 for newer ones. Webhooks do not lag.
    pub lag_pull_reads: bool,
    /// How often the API, and git too, refuses an installation token minted from now on before it accepts it.
    pub refuse_new_tokens: u32,
    /// A write that has not been seen before is applied, and then answered with 502.
    pub lose_replies: bool,
    pub rate_limit: Option<RateLimit>,
    /// See [`super::GitHub::limit_quota`].
    pub quota_ends_at: Option<u32>,
    /// Git refuses whoever has no credentials, even for a public repository.
    pub throttle_anonymous_git: bool,
    /// The most items on a page, whatever was asked for.
    pub page_size: Option<usize>,
    /// Lists end after this many items, with no sign that there are more.
    pub truncate_lists: Option<usize>,
    pub omit_merge_commit_sha: bool,
    /// `refs/pull/N/head`, and the commits of a fork, wait for [`super::Pull::publish_refs`].
    pub delay_pull_refs: bool,
    /// A merge group's branch and commit wait for [`super::Pull::publish_group`].
    pub delay_group_refs: bool,
}

/// Every request to the API is refused in this way.
#[derive(Clone, Copy, Debug)]
pub enum RateLimit {
    /// The hour's quota is spent.
    Primary {
        resets_in_secs: u32,
    },
    Secondary {
        retry_after_secs: Option<u32>,
    },
}

/// Where a token is shown. Each learns of a new token by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Service {
    Api,
    Git,
}

impl World {
    /// Counts a use of `token`, and says whether `service` has yet to learn of it.
    pub(super) fn is_too_new(&mut self, token: &str, service: Service) -> bool {
        let Some(left) = self.refusals_left.get_mut(&(token.to_owned(), service)) else {
            return false;
        };
        let is_refused = *left > 0;
        *left = left.saturating_sub(1);
        is_refused
    }

    /// A repository's pull requests as the API gives them.
    pub(super) fn readable_pulls(&self, repo: usize) -> &[PullRequest] {
        let repo = &self.repos[repo];
        repo.lagging_pulls.as_deref().unwrap_or(&repo.pulls)
    }
}

impl Site {
    pub(super) fn change_faults(&self, change: impl FnOnce(&mut Faults)) {
        let mut world = self.world();
        change(&mut world.faults);
        let lags = world.faults.lag_pull_reads;
        for repo in &mut world.repos {
            repo.lagging_pulls = lags.then(|| {
                repo.lagging_pulls
                    .take()
                    .unwrap_or_else(|| repo.pulls.clone())
            });
        }
        self.git_hangs.send_replace(world.faults.hang_git);
    }
}
