//! Keeps each credential within GitHub's rate limits, across all servers.

use std::time::Duration;

use chrono::{DateTime, Utc};
use http::{HeaderMap, StatusCode};
use weft_protocol::Timestamp;

use super::error::GitHubError;
use crate::github::GitHub;
use crate::platform::CLOCK_TOLERANCE;
use crate::platform::metrics::gauge;

/// With the bursts below, at most 78 writes in any minute; GitHub allows 80.
pub(super) const WRITE_EVERY: Duration = Duration::from_secs(1);
/// One in this many of the hour's requests is never spent on polling.
const RESERVED_SHARE: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);

/// Whose quota a request spends: an installation's, or one of these.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget(pub i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Urgency {
    /// It takes back a success.
    Withdrawal,
    Gate,
    /// A person is waiting for it.
    Answer,
    Detail,
}

impl Urgency {
    /// How far ahead of the steady pace such a write may go. What the lesser ones leave is kept for the greater.
    fn burst(self) -> Duration {
        WRITE_EVERY
            * match self {
                Self::Withdrawal => 17,
                Self::Gate => 11,
                Self::Answer => 9,
                Self::Detail => 7,
            }
    }
}

/// GitHub's word that no more may be sent for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RateLimit {
    For(Duration),
    /// It did not say for how long.
    Unknown,
}

impl RateLimit {
    /// Reads a rate limit from a reply, also from the one that succeeded and spent the last of a
    /// quota.
    pub(super) fn of(status: StatusCode, headers: &HeaderMap, message: &str) -> Option<Self> {
        let text = |name: &str| headers.get(name)?.to_str().ok();
        let number = |name: &str| text(name)?.trim().parse::<u32>().ok();
        let lasting = |seconds: i64| {
            Self::For(Duration::from_secs(seconds.max(1).unsigned_abs()).min(LONGEST_PAUSE))
        };
        let refused = matches!(
            status,
            StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS
        );
        if refused && let Some(seconds) = number("retry-after") {
            return Some(lasting(seconds.into()));
        }
        if let (Some(0), Some(reset)) =
            (number("x-ratelimit-remaining"), number("x-ratelimit-reset"))
        {
            return Some(lasting(seconds_until(reset, headers)));
        }
        let named = status == StatusCode::TOO_MANY_REQUESTS
            || message.to_lowercase().contains("rate limit");
        (refused && named).then_some(Self::Unknown)
    }

    fn pause(self, strikes: u32) -> Duration {
        match self {
            Self::For(period) => period,
            Self::Unknown => FIRST_PAUSE
                .saturating_mul(2u32.saturating_pow(strikes))
                .min(LONGEST_PAUSE),
        }
    }
}

/// The seconds until a quota's `reset`, by GitHub's clock, which ours may not agree with.
fn seconds_until(reset: u32, headers: &HeaderMap) -> i64 {
    let date = headers.get("date").and_then(|date| date.to_str().ok());
    let now = date.and_then(|date| DateTime::parse_from_rfc2822(date).ok());
    i64::from(reset) + 1 - now.map_or(Utc::now().timestamp(), |now| now.timestamp())
}

/// What is left of the hour's requests.
pub(super) struct Quota {
    remaining: u32,
    limit: u32,
    renewed_at: Timestamp,
}

impl Quota {
    pub(super) fn of(headers: &HeaderMap, now: Timestamp) -> Option<Self> {
        let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<u32>().ok();
        let seconds = seconds_until(number("x-ratelimit-reset")?, headers).max(0);
        Some(Self {
            remaining: number("x-ratelimit-remaining")?,
            limit: number("x-ratelimit-limit")?,
            renewed_at: now + Duration::from_secs(seconds.unsigned_abs()).min(LONGEST_PAUSE),
        })
    }

    /// When it is renewed, if so little is left that polling must wait for that.
    pub(super) fn reserved_until(&self, now: Timestamp) -> Option<Timestamp> {
        let is_low = self.remaining <= self.limit / RESERVED_SHARE;
        // A time that is further off was noted while the clock was ahead.
        let is_current = now < self.renewed_at && self.renewed_at <= now + LONGEST_PAUSE;
        (is_low && is_current).then_some(self.renewed_at)
    }
}

impl Budget {
    pub(super) const TOKEN: Self = Self(0);
    pub(super) const APP: Self = Self(-1);

    pub(super) fn note_remaining(self, github: &GitHub, headers: &HeaderMap) {
        let Some(remaining) = headers
            .get("x-ratelimit-remaining")
            .and_then(|value| value.to_str().ok()?.parse().ok())
        else {
            return;
        };
        let named = [(Self::TOKEN, "token"), (Self::APP, "app")]
            .into_iter()
            .find(|(budget, _)| budget.0 == self.0);
        let account = named.map_or_else(|| self.0.to_string(), |(_, name)| name.to_owned());
        gauge(&github.counters.forge_quota, "account", &account).set(remaining);
    }

    /// Fails while a limit is in force. A pause that began while the clock was ahead is void.
    pub(super) async fn check(self, github: &GitHub) -> Result<(), GitHubError> {
        let now = github.clock.now();
        let paused = sqlx::query_scalar!(
            r#"select paused_until as "until!" from github_pace
               where account = $1 and paused_until > $2 and coalesce(paused_at <= $3, true)"#,
            self.0,
            now,
            now + CLOCK_TOLERANCE
        );
        paused
            .fetch_optional(&github.db)
            .await?
            .map_or(Ok(()), |until| Err(GitHubError::Wait(until)))
    }

    /// The latest time for which a write can be booked. A later booking was made while the clock
    /// was ahead.
    fn horizon(now: Timestamp) -> Timestamp {
        now + Urgency::Withdrawal.burst() + WRITE_EVERY + CLOCK_TOLERANCE
    }

    /// Fails if [`Self::try_booking`] would find no room.
    pub(super) async fn require_room(
        self,
        github: &GitHub,
        urgency: Urgency,
    ) -> Result<(), GitHubError> {
        self.check(github).await?;
        let now = github.clock.now();
        let booked = sqlx::query_scalar!(
            "select booked_until from github_pace where account = $1 and booked_until <= $2",
            self.0,
            Self::horizon(now)
        );
        match booked
            .fetch_optional(&github.db)
            .await?
            .map(|booked| booked - urgency.burst())
        {
            Some(free) if free > now => Err(GitHubError::Wait(free)),
            _ => Ok(()),
        }
    }

    /// Books one write, if the pace has room for it.
    pub(super) async fn try_booking(
        self,
        github: &GitHub,
        urgency: Urgency,
    ) -> Result<bool, GitHubError> {
        self.check(github).await?;
        let now = github.clock.now();
        let booked = sqlx::query!(
            "insert into github_pace as pace (account, booked_until) values ($1, $2)
             on conflict (account) do update set booked_until = case when pace.booked_until > $5 then $2
                 else greatest(pace.booked_until + make_interval(secs => $3), $2) end
             where pace.booked_until <= $4 or pace.booked_until > $5",
            self.0,
            now + WRITE_EVERY,
            WRITE_EVERY.as_secs_f64(),
            now + urgency.burst(),
            Self::horizon(now)
        );
        Ok(booked.execute(&github.db).await?.rows_affected() == 1)
    }

    /// Stops all requests for as long as `limit` asks, and gives the time at which that ends.
    pub(super) async fn pause(
        self,
        github: &GitHub,
        limit: RateLimit,
    ) -> Result<Timestamp, GitHubError> {
        let now = github.clock.now();
        // Requests that were already under way meet the same limit, so only a later one counts as a further strike.
        let strikes = sqlx::query_scalar!(
            r#"select strikes + (paused_until <= $2)::integer as "strikes!"
               from github_pace where account = $1 and paused_until > $3"#,
            self.0,
            now,
            now - FIRST_PAUSE * 5
        );
        let strikes = strikes.fetch_optional(&github.db).await?.unwrap_or(0);
        let pause = limit.pause(strikes.unsigned_abs());
        sqlx::query!(
            "insert into github_pace as pace (account, booked_until, paused_until, strikes, paused_at) values ($1, $2, $3, $4, $2)
             on conflict (account) do update set strikes = $4, paused_at = $2,
                 paused_until = case when pace.paused_at > $5 then $3 else greatest(pace.paused_until, $3) end",
            self.0,
            now,
            now + pause,
            strikes,
            now + CLOCK_TOLERANCE
        )
        .execute(&github.db)
        .await?;
        tracing::warn!(
            "GitHub's rate limit is reached; Weft sends it nothing for {} s",
            pause.as_secs()
        );
        Ok(now + pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(status: u16, headers: &[(&'static str, &str)], message: &str) -> Option<RateLimit> {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        RateLimit::of(StatusCode::from_u16(status).unwrap(), &headers, message)
    }

    fn seconds(seconds: u64) -> Option<RateLimit> {
        Some(RateLimit::For(Duration::from_secs(seconds)))
    }

    #[test]
    fn retry_after_comes_first_and_then_the_reset_by_githubs_clock() {
        let spent = [
            ("x-ratelimit-remaining", "0"),
            ("x-ratelimit-reset", "100"),
            ("date", "Thu, 01 Jan 1970 00:01:00 GMT"),
        ];
        assert_eq!(limit(403, &spent, ""), seconds(41));
        assert_eq!(limit(200, &spent, ""), seconds(41));
        assert_eq!(
            limit(429, &[&spent[..], &[("retry-after", "7")]].concat(), ""),
            seconds(7)
        );
    }

    #[test]
    fn a_secondary_limit_is_told_from_a_missing_permission() {
        let plenty = [
            ("x-ratelimit-remaining", "4000"),
            ("x-ratelimit-reset", "100"),
        ];
        assert_eq!(
            limit(403, &plenty, "You have exceeded a secondary rate limit."),
            Some(RateLimit::Unknown)
        );
        assert_eq!(
            limit(403, &plenty, "Resource not accessible by integration"),
            None
        );
    }

    #[test]
    fn a_limit_of_unknown_length_doubles_up_to_an_hour() {
        assert_eq!(
            [0, 1, 2, 99].map(|strikes| RateLimit::Unknown.pause(strikes).as_secs()),
            [60, 120, 240, 3600]
        );
    }
}
