use std::time::Duration;

use chrono::Utc;
use tokio::sync::watch;
use weft_protocol::Timestamp;

/// The time that a server goes by: the system's, plus whatever it was advanced by. Clones move together.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    ahead: watch::Sender<Duration>,
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        Utc::now() + *self.ahead.borrow()
    }

    /// Lets time pass at once, and wakes the timers that it makes due.
    pub fn advance(&self, by: Duration) {
        self.ahead.send_modify(|ahead| *ahead += by);
    }

    pub(crate) async fn sleep(&self, period: Duration) {
        self.sleep_until(self.now() + period).await;
    }

    pub(crate) async fn sleep_until(&self, time: Timestamp) {
        let mut ahead = self.ahead.subscribe();
        while let Ok(left) = (time - self.now()).to_std() {
            if tokio::time::timeout(left, ahead.changed()).await.is_err() {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn advancing_wakes_a_sleeper() {
        let (clock, day) = (Clock::default(), Duration::from_secs(86_400));
        let due = clock.now() + day;
        tokio::join!(clock.sleep_until(due), async { clock.advance(day) });
        assert!(clock.now() >= due);
    }
}
