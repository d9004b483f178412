//! How long a native job may wait before it is given up.

use std::time::Duration;

use tokio::time::Instant;

use super::{Native, Wait};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Patience {
    /// For all of a job's waiting together.
    pub queue: Duration,
    /// The key or flag that sets that.
    pub queue_setting: &'static str,
    pub node: Duration,
    pub start: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            queue: Duration::from_secs(24 * 60 * 60),
            queue_setting: "queue_timeout",
            // An autoscaler takes some minutes to add a GPU node.
            node: Duration::from_secs(30 * 60),
            // A registry may have a bad minute.
            start: Duration::from_secs(2 * 60),
        }
    }
}

/// Times the waits of one job.
pub(super) struct WaitTimer {
    patience: Patience,
    /// When it began to wait, and when it began to wait for what it does now.
    waiting: Option<(Instant, Wait, Instant)>,
}

impl WaitTimer {
    pub(super) fn new(patience: Patience) -> Self {
        Self {
            patience,
            waiting: None,
        }
    }

    /// Takes how the job stands at `now`, and gives the reason to end it if it has waited too long.
    pub(super) fn check(&mut self, job: &Native, now: Instant) -> Option<String> {
        let Native::Waiting(wait, why) = job else {
            self.waiting = None;
            return None;
        };
        let (began, since) = match self.waiting {
            Some((began, earlier, since)) if earlier == *wait => (began, since),
            Some((began, ..)) => (began, now),
            None => (now, now),
        };
        self.waiting = Some((began, *wait, since));
        let own = match wait {
            Wait::Turn => None,
            Wait::Node => Some((since, self.patience.node, "node_timeout")),
            Wait::Mending => Some((since, self.patience.start, "start_timeout")),
        };
        let mut limits =
            own.into_iter()
                .chain([(began, self.patience.queue, self.patience.queue_setting)]);
        let (_, limit, key) = limits.find(|(from, limit, _)| now - *from >= *limit)?;
        let limit = humantime::format_duration(limit);
        Some(format!(
            "its job did not start within the `{key}` of {limit}: {why}"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_wait_has_its_limit_and_all_of_them_share_one() {
        let (start, mut timer) = (Instant::now(), WaitTimer::new(Patience::default()));
        let mut at = |minutes: u64, wait| {
            let job = Native::Waiting(wait, "why".to_owned());
            timer.check(&job, start + Duration::from_secs(minutes * 60))
        };
        assert_eq!(at(0, Wait::Turn), None);
        assert_eq!(at(600, Wait::Mending), None);
        assert_eq!(at(601, Wait::Node), None);
        assert_eq!(at(630, Wait::Node), None);
        assert!(
            at(631, Wait::Node)
                .unwrap()
                .ends_with("`node_timeout` of 30m: why")
        );
        assert_eq!(at(700, Wait::Mending), None);
        assert!(
            at(702, Wait::Mending)
                .unwrap()
                .contains("`start_timeout` of 2m")
        );
        assert_eq!(at(1439, Wait::Turn), None);
        assert!(
            at(1440, Wait::Turn)
                .unwrap()
                .contains("`queue_timeout` of 1day")
        );
    }
}
