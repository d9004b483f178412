//! Lets requests that arrive while the database is busy share their round trips, and one commit.
//!
//! Nothing waits for company: a request that finds no batch under way goes at once, alone.

use parking_lot::Mutex;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use crate::platform::error::Result;

const LARGEST: usize = 64;
/// After this long the next batch goes ahead, so that one hung connection or long lock holds up nobody else.
const PATIENCE: Duration = Duration::from_millis(100);

pub(crate) struct Batcher<Request, Reply>(Arc<Line<Request, Reply>>);

struct Line<Request, Reply> {
    waiting: Mutex<Vec<(Request, oneshot::Sender<Reply>)>>,
    turn: tokio::sync::Mutex<()>,
}

impl<Request, Reply> Default for Batcher<Request, Reply> {
    fn default() -> Self {
        Self(Arc::new(Line {
            waiting: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
        }))
    }
}

impl<Request: Clone + Send + 'static, Reply: Send + 'static> Batcher<Request, Reply> {
    /// Carries out a request, together with those that arrive while an earlier batch is under way.
    /// `carry_out` gives one reply for each request, in order, and must be safe to repeat: if a
    /// batch fails, each of its requests is tried alone, so that a bad one fails no other.
    pub(crate) async fn ask<F>(
        &self,
        request: Request,
        carry_out: impl Fn(Vec<Request>) -> F + Clone + Send + 'static,
    ) -> Result<Reply>
    where
        F: Future<Output = Result<Vec<Reply>>> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        self.0.waiting.lock().push((request.clone(), reply));
        // A task of its own, since the batch must go on even if this caller hangs up.
        tokio::spawn(Arc::clone(&self.0).take_turn(carry_out.clone()));
        if let Ok(reply) = answer.await {
            return Ok(reply);
        }
        let reply = Box::pin(carry_out(vec![request])).await?.pop();
        reply.ok_or_else(|| anyhow::anyhow!("a batch left a request unanswered").into())
    }
}

impl<Request, Reply> Line<Request, Reply> {
    async fn take_turn<F: Future<Output = Result<Vec<Reply>>>>(
        self: Arc<Self>,
        carry_out: impl Fn(Vec<Request>) -> F,
    ) {
        let turn = self.turn.lock().await;
        let (requests, askers): (Vec<_>, Vec<_>) = {
            let mut waiting = self.waiting.lock();
            let size = waiting.len().min(LARGEST);
            waiting
                .drain(..size)
                .filter(|(_, asker)| !asker.is_closed())
                .unzip()
        };
        if requests.is_empty() {
            return;
        }
        let mut work = pin!(carry_out(requests));
        let in_time = tokio::time::timeout(PATIENCE, &mut work).await;
        drop(turn);
        let replies = match in_time {
            Ok(replies) => replies,
            Err(_) => work.await,
        };
        for (asker, reply) in askers.into_iter().zip(replies.unwrap_or_default()) {
            asker.send(reply).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;
    use crate::platform::error::Error;

    /// Doubles each number. It refuses a batch that holds 0, and never answers one that holds 1.
    #[derive(Default)]
    struct Doubler {
        batcher: Batcher<u32, u32>,
        sizes: Arc<Mutex<Vec<usize>>>,
    }

    impl Doubler {
        async fn ask(&self, number: u32) -> Option<u32> {
            let sizes = Arc::clone(&self.sizes);
            let double = move |batch: Vec<u32>| {
                sizes.lock().push(batch.len());
                async move {
                    match batch.iter().min() {
                        Some(0) => Err(Error::BadRequest("zero".into())),
                        Some(1) => std::future::pending().await,
                        _ => Ok(batch.iter().map(|number| number * 2).collect()),
                    }
                }
            };
            self.batcher.ask(number, double).await.ok()
        }
    }

    #[tokio::test]
    async fn requests_that_arrive_together_go_together_and_each_gets_its_own_reply() {
        let doubler = Doubler::default();
        let replies = join_all((2..22).map(|number| doubler.ask(number))).await;
        assert_eq!(
            replies,
            Vec::from_iter((2..22).map(|number| Some(number * 2)))
        );
        assert_eq!(*doubler.sizes.lock(), [20]);
    }

    #[tokio::test]
    async fn a_bad_request_fails_no_other() {
        let doubler = Doubler::default();
        assert_eq!(
            join_all([2, 0, 3].map(|number| doubler.ask(number))).await,
            [Some(4), None, Some(6)]
        );
    }

    #[tokio::test]
    async fn a_batch_that_hangs_holds_up_no_later_one() {
        let doubler = Doubler::default();
        let later = async {
            while doubler.sizes.lock().is_empty() {
                tokio::task::yield_now().await;
            }
            doubler.ask(2).await
        };
        tokio::select! {
            _ = doubler.ask(1) => panic!("it was never answered"),
            reply = later => assert_eq!(reply, Some(4)),
        }
    }
}
