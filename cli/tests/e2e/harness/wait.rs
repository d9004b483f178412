//! Waits, each with a deadline.

use std::time::Duration;

/// What a probe gives: something, or not yet.
pub(crate) trait Found {
    type Value;

    fn found(self) -> Option<Self::Value>;
}

impl Found for bool {
    type Value = ();

    fn found(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Found for Option<T> {
    type Value = T;

    fn found(self) -> Self {
        self
    }
}

/// Probes until `what` has happened.
pub(crate) async fn until<F: Found>(what: &str, mut probe: impl AsyncFnMut() -> F) -> F::Value {
    let probing = async {
        let mut pause = Duration::from_millis(10);
        loop {
            if let Some(value) = probe().await.found() {
                return value;
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 3 / 2).min(Duration::from_millis(200));
        }
    };
    within(what, probing).await
}

/// Fails the test if `work` hangs. The deadline is generous, since it measures nothing.
pub(crate) async fn within<T>(what: &str, work: impl Future<Output = T>) -> T {
    let seconds =
        std::env::var("WEFT_TEST_DEADLINE").map_or(120, |seconds| seconds.parse().unwrap());
    let outcome = tokio::time::timeout(Duration::from_secs(seconds), work).await;
    outcome.unwrap_or_else(|_| panic!("waited {seconds} s for {what}"))
}
