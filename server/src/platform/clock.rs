//! The time that a server goes by, which tests can move.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use tokio::sync::watch;
use weft_protocol::Timestamp;

/// The system's time, plus whatever it was advanced or stepped by. Clones move together.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    advanced: watch::Sender<Duration>,
    stepped: Arc<Mutex<TimeDelta>>,
}

impl Clock {
    /// The time of day, for what is stored or shown. It can jump either way.
    pub fn now(&self) -> Timestamp {
        Utc::now() + *self.advanced.borrow() + *self.stepped.lock()
    }

    /// Lets time pass at once, and wakes the timers that it makes due.
    pub fn advance(&self, by: Duration) {
        self.advanced.send_modify(|advanced| *advanced += by);
    }

    /// Sets the time of day without any time passing, as a correction of the system's clock does.
    pub fn step(&self, by: TimeDelta) {
        *self.stepped.lock() += by;
    }

    /// A time that never jumps, for deadlines within this process.
    pub(crate) fn instant(&self) -> Instant {
        Instant::now() + *self.advanced.borrow()
    }

    pub(crate) async fn sleep(&self, period: Duration) {
        self.sleep_until(self.instant() + period).await;
    }

    pub(crate) async fn sleep_until(&self, deadline: Instant) {
        let mut advanced = self.advanced.subscribe();
        while let Some(left) = deadline.checked_duration_since(self.instant()) {
            if tokio::time::timeout(left, advanced.changed())
                .await
                .is_err()
            {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(86_400);

    #[tokio::test]
    async fn advancing_wakes_a_sleeper() {
        let clock = Clock::default();
        let due = clock.now() + DAY;
        tokio::join!(clock.sleep_until(clock.instant() + DAY), async {
            clock.advance(DAY)
        });
        assert!(clock.now() >= due);
    }

    #[test]
    fn a_step_moves_the_time_of_day_and_no_deadline() {
        let clock = Clock::default();
        let tomorrow = clock.now() + DAY;
        let deadline = clock.instant() + DAY;
        clock.step(TimeDelta::days(2));
        assert!(clock.now() > tomorrow && clock.instant() < deadline);
    }
}
