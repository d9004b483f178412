//! Which account of a pull request to go by, where an event and the forge's API disagree.
//!
//! The API can lag behind its own events, and events can come late or backwards. Both carry the time of the pull
//! request's last change, but only in whole seconds.

use chrono::TimeDelta;
use weft_protocol::Timestamp;

use crate::forge::Pull;

/// How long after an event the API is read again: after 1, 3 and 10 s more.
const READ_AGAIN_AT: [TimeDelta; 3] = [
    TimeDelta::seconds(1),
    TimeDelta::seconds(4),
    TimeDelta::seconds(14),
];
const READ_AGAIN_EVERY: TimeDelta = TimeDelta::seconds(30);
/// An API that is still behind after this long is believed.
const LONGEST_LAG: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Api,
    Event,
    /// What Weft has stored is at least as new as both.
    Stored,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Reading {
    pub source: Source,
    /// How long to wait before reading the API again, unless the matter is settled.
    pub read_again_in: Option<TimeDelta>,
}

/// All that is known of a pull request besides the API's answer.
pub(super) struct Known<'a> {
    /// The time of the change that Weft has stored.
    pub stored: Option<Timestamp>,
    /// The latest event that the API has not confirmed.
    pub event: Option<&'a Pull>,
    pub is_event_applied: bool,
    /// How long Weft has been trying to find out.
    pub waited: TimeDelta,
}

impl Known<'_> {
    /// The event, if it is newer than what is stored, or may be.
    fn news(&self) -> Option<&Pull> {
        self.event
            .filter(|event| !self.is_event_applied && Some(event.updated_at) >= self.stored)
    }

    /// What to go by while the API does not answer.
    pub(super) fn without_api(&self) -> Source {
        if self.news().is_some() {
            Source::Event
        } else {
            Source::Stored
        }
    }

    /// What to go by, given the API's answer, which is `None` if it has no such pull request.
    pub(super) fn choose(&self, api: Option<&Pull>) -> Reading {
        let next_of_three = READ_AGAIN_AT
            .iter()
            .find(|at| **at > self.waited)
            .map(|at| *at - self.waited);
        let Some(api) = api else {
            return Reading {
                source: self.without_api(),
                read_again_in: self.event.and(next_of_three),
            };
        };
        let newest = self.event.map(|event| event.updated_at).max(self.stored);
        if Some(api.updated_at) < newest && self.waited < LONGEST_LAG {
            return Reading {
                source: self.without_api(),
                read_again_in: next_of_three.or(Some(READ_AGAIN_EVERY)),
            };
        }
        // Within one second, either the event is late or the API is. Only time can tell.
        let is_disputed = self
            .event
            .is_some_and(|event| event.updated_at == api.updated_at && !event.is_planned_like(api));
        match next_of_three {
            Some(_) if is_disputed && self.is_event_applied => Reading {
                source: Source::Stored,
                read_again_in: next_of_three,
            },
            Some(_) if is_disputed => Reading {
                source: Source::Api,
                read_again_in: next_of_three,
            },
            _ => Reading {
                source: Source::Api,
                read_again_in: None,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pull(second: i64, target: &str) -> Pull {
        let fields = serde_json::json!({
            "number": 1, "open": true, "description": {"title": "", "labels": [], "draft": false}, "author": "",
            "head": "a".repeat(40), "fork": false, "base": target, "target": target, "url": "", "merged": false,
            "updated_at": Timestamp::from_timestamp(second, 0),
        });
        serde_json::from_value(fields).unwrap()
    }

    /// With a change of second 10 stored. Gives the source, and the seconds until the next reading.
    fn choose(event: Option<Pull>, api: Option<Pull>, waited: i64) -> (Source, Option<i64>) {
        let known = Known {
            stored: Timestamp::from_timestamp(10, 0),
            event: event.as_ref(),
            is_event_applied: false,
            waited: TimeDelta::seconds(waited),
        };
        let choice = known.choose(api.as_ref());
        (
            choice.source,
            choice.read_again_in.map(|pause| pause.num_seconds()),
        )
    }

    #[test]
    fn an_api_that_has_caught_up_settles_it() {
        assert_eq!(
            choose(Some(pull(11, "b")), Some(pull(11, "b")), 0),
            (Source::Api, None)
        );
        assert_eq!(
            choose(Some(pull(11, "b")), Some(pull(12, "c")), 0),
            (Source::Api, None)
        );
        assert_eq!(choose(None, Some(pull(10, "a")), 0), (Source::Api, None));
    }

    #[test]
    fn an_event_that_is_ahead_holds_until_the_api_follows() {
        let ahead = |waited| choose(Some(pull(11, "b")), Some(pull(10, "a")), waited);
        assert_eq!(
            [0, 1, 4, 14].map(ahead),
            [1, 3, 10, 30].map(|pause| (Source::Event, Some(pause)))
        );
        assert_eq!(ahead(15 * 60), (Source::Api, None));
        assert_eq!(
            choose(Some(pull(11, "b")), None, 0),
            (Source::Event, Some(1))
        );
    }

    #[test]
    fn nothing_older_than_what_is_stored_is_gone_by() {
        assert_eq!(
            choose(Some(pull(9, "z")), Some(pull(9, "z")), 0),
            (Source::Stored, Some(1))
        );
    }

    #[test]
    fn a_dispute_within_one_second_is_read_again_and_then_left_to_the_api() {
        assert_eq!(
            choose(Some(pull(10, "b")), Some(pull(10, "a")), 0),
            (Source::Api, Some(1))
        );
        assert_eq!(
            choose(Some(pull(10, "b")), Some(pull(10, "a")), 14),
            (Source::Api, None)
        );
    }
}
