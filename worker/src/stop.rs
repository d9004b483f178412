use tokio_util::sync::CancellationToken;

/// Tells a worker to stop. Its clones are one and the same handle.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub(crate) draining: CancellationToken,
    pub(crate) at_once: CancellationToken,
}

impl Stop {
    /// Finish the running jobs, and take no more.
    pub fn drain(&self) {
        self.draining.cancel();
    }

    /// End the running jobs, and hand their cells back to the server.
    pub fn now(&self) {
        self.draining.cancel();
        self.at_once.cancel();
    }
}
