//! Transactions that carry tasks and wake-ups with them.

use std::ops::{Deref, DerefMut};

use weft_protocol::Timestamp;

use super::error::Result;
use super::signals::Signal;
use super::tasks::{self, NewTask, Task};
use super::{Connection, Database, Platform};

/// A server that freezes must not keep its locks from the others for long.
const BEGIN: &str = "begin; set local idle_in_transaction_session_timeout = '20s'";

/// A transaction. Query it through `&mut *tx`. Dropping it rolls it back.
pub(crate) struct Tx {
    connection: Connection,
    platform: Platform,
    tasks: Vec<NewTask>,
    signals: Vec<Signal>,
    /// When it began.
    pub now: Timestamp,
}

impl Tx {
    pub(crate) async fn begin(platform: &Platform, pool: &Database) -> Result<Self> {
        let mut connection = pool.acquire().await?;
        connection.begin(BEGIN).await?;
        Ok(Self {
            connection,
            platform: platform.clone(),
            tasks: Vec::new(),
            signals: Vec::new(),
            now: platform.clock.now(),
        })
    }

    /// Commits `task` together with this transaction's changes.
    pub(crate) fn enqueue(&mut self, task: impl Task) {
        self.enqueue_at(task, self.now);
    }

    /// The same for a task that is not to run before `due`.
    pub(crate) fn enqueue_at(&mut self, task: impl Task, due: Timestamp) {
        let task = NewTask::new(&task, due);
        self.signal(Signal::Tasks(task.lane()));
        self.tasks.push(task);
    }

    /// Wakes those who wait for `signal`, once this has committed.
    pub(crate) fn signal(&mut self, signal: Signal) {
        if !self.signals.contains(&signal) {
            self.signals.push(signal);
        }
    }

    pub(crate) async fn commit(mut self) -> Result<()> {
        tasks::store(&mut self.connection, self.tasks, self.now).await?;
        self.connection.commit().await?;
        self.signals
            .into_iter()
            .for_each(|signal| self.platform.signals.send(signal));
        Ok(())
    }
}

impl Deref for Tx {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}
