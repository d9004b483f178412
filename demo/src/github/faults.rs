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
    /// A write that has not been seen before is applied, and then answered with 502.
    pub lose_replies: bool,
    pub rate_limit: Option<RateLimit>,
    /// The most items on a page, whatever was asked for.
    pub page_size: Option<usize>,
    /// Lists end after this many items, with no sign that there are more.
    pub truncate_lists: Option<usize>,
    pub omit_merge_commit_sha: bool,
    /// `refs/pull/N/head`, and the commits of a fork, wait for [`super::Pull::publish_refs`].
    pub delay_pull_refs: bool,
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
