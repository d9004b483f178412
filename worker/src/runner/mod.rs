//! A worker's life: it registers, claims cells while it has room, and leaves in good order.

mod claims;
mod presence;
mod worker;

use std::sync::Arc;

use weft_protocol::Client;

pub(crate) use self::claims::{Claims, Offer};
pub(crate) use self::presence::{IfTaken, Presence};
use self::worker::Worker;
use crate::host::Host;
use crate::{Config, Stop};

/// Runs a worker until it is stopped. It waits for a server that is away, and fails if the server refuses it.
pub async fn run(config: Config, stop: Stop) -> anyhow::Result<()> {
    let client = Client::new(&config.url, config.token.clone())?;
    let host = Arc::new(Host::open(config.host.clone(), &config.data_dir).await?);
    for problem in crate::doctor::problems(&host) {
        match problem.serious {
            true => tracing::warn!("{}; {}", problem.what, problem.fix),
            false => tracing::info!("{}; {}", problem.what, problem.fix),
        }
    }
    let worker = Worker::new(&config, client, &host, &stop)?;
    let work = async {
        if stop
            .draining
            .run_until_cancelled(worker.register())
            .await
            .transpose()?
            .is_none()
        {
            return Ok(());
        }
        let mut refusal = None;
        let heartbeats = async {
            refusal = Some(worker.keep_up().await);
            stop.now();
            std::future::pending().await
        };
        tokio::select! {
            () = worker.serve() => {}
            () = heartbeats => {}
        }
        match refusal {
            Some(refusal) => return Err(refusal),
            None => worker.leave().await,
        }
        Ok(())
    };
    tokio::select! {
        result = Box::pin(work) => result,
        never = host.watch_over() => match never {},
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_worker_in_a_task_says_what_is_wrong_with_its_address() {
        let config = Config::new("weft.example.com", "token".into(), "box", "unused");
        let error = tokio::spawn(run(config, Stop::default()))
            .await
            .unwrap()
            .unwrap_err();
        assert!(
            error.to_string().contains("write it like https://"),
            "{error}"
        );
    }
}
