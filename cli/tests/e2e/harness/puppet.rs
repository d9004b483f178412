//! A runner that the story itself plays, request by request.

use weft_protocol::worker::{Assignment, Claim, Heartbeat, Outcome, Phase, Verdict};
use weft_protocol::{Client, Engine, Machine, Role, RunnerId};

use super::{Weft, until};

pub(crate) struct Puppet {
    pub client: Client,
    id: RunnerId,
    beat: Heartbeat,
}

impl Weft {
    /// A Linux machine with no GPU.
    pub(crate) async fn puppet(&self, name: &str) -> Puppet {
        let machine = Machine {
            engine: Engine::Host,
            os: "linux".into(),
            cpu: weft_pipelines::Cpu::X64,
            tags: Vec::new(),
            slots: 8,
            gpus: Vec::new(),
            max_gpus_per_job: None,
            cpus: None,
            memory_mib: None,
            toolkits: Vec::new(),
            declared: true,
            containers: false,
            image_options: Vec::new(),
            sandbox: true,
            paused: None,
            protocol: 0,
            version: env!("CARGO_PKG_VERSION").into(),
        };
        let client = Client::new(&self.url, self.token(Role::Worker).await.into()).unwrap();
        let beat = Heartbeat {
            name: name.into(),
            instance: name.into(),
            machine,
            phase: Phase::Working,
        };
        Puppet {
            id: client.heartbeat(&beat).await.unwrap().runner,
            client,
            beat,
        }
    }
}

impl Puppet {
    /// Tells the server that it is still there.
    pub(crate) async fn beat(&self) {
        self.client.heartbeat(&self.beat).await.unwrap();
    }

    pub(crate) async fn take(&self) -> Assignment {
        self.take_as(&fastrand::u64(..).to_string()).await
    }

    /// Claims with `key` until it gets a cell.
    pub(crate) async fn take_as(&self, key: &str) -> Assignment {
        let claim = Claim {
            runner: self.id,
            key: key.into(),
            machine: self.beat.machine.clone(),
            free_gpus: Vec::new(),
            taken: Default::default(),
        };
        until("a cell to claim", async || {
            self.beat().await;
            self.client.claim(&claim).await.unwrap()
        })
        .await
    }

    pub(crate) async fn finish(&self, job: &Assignment, verdict: Verdict) {
        self.client
            .finish(&job.attempt, &Outcome::new(verdict, None))
            .await
            .unwrap();
    }

    /// Takes the next cell, and ends it so.
    pub(crate) async fn play(&self, verdict: Verdict) -> Assignment {
        let job = self.take().await;
        self.finish(&job, verdict).await;
        job
    }
}
