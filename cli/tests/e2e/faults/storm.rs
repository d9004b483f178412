//! The faults. Each lasts a while, so several are in force at once.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use nix::sys::signal::kill;
use nix::unistd::Pid;
use sqlx::{Connection, PgConnection};

use super::{Network, WallClock};
use crate::harness::*;

const WORKERS: [&str; 3] = ["a", "b", "c"];
const BETWEEN_FAULTS: Duration = Duration::from_millis(400);
/// In faults. The longest outlast a lease.
const LENGTH: std::ops::Range<u32> = 1..10;
/// In minutes, either way. From the one extreme to the other is less than an outage may last before its runs fail.
const CLOCK_STEP: i32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    KillServer(usize),
    PauseServer(usize),
    KillWorker(usize),
    PauseWorker(usize),
    KillPostgres,
    PausePostgres,
    CutConnections,
    SilenceConnections,
    StepClocks { minutes: i32 },
    LoseReplies,
    RepeatRequests,
    GitHubDown,
    GitHubLosesReplies,
    GitHubDropsWebhooks,
    GitHubRepeatsWebhooks,
}

impl Fault {
    fn choose(random: &mut fastrand::Rng) -> Self {
        let (server, worker) = (random.usize(..2), random.usize(..WORKERS.len()));
        let faults = [
            Self::KillServer(server),
            Self::PauseServer(server),
            Self::KillWorker(worker),
            Self::PauseWorker(worker),
            if random.bool() {
                Self::KillPostgres
            } else {
                Self::PausePostgres
            },
            Self::CutConnections,
            Self::SilenceConnections,
            Self::StepClocks {
                minutes: if random.bool() {
                    CLOCK_STEP
                } else {
                    -CLOCK_STEP
                },
            },
            Self::LoseReplies,
            Self::RepeatRequests,
            Self::GitHubDown,
            Self::GitHubLosesReplies,
            Self::GitHubDropsWebhooks,
            Self::GitHubRepeatsWebhooks,
        ];
        faults[random.usize(..faults.len())]
    }

    /// While one of these lasts nothing gets done, so they are kept short.
    fn stops_everything(self) -> bool {
        matches!(
            self,
            Self::PausePostgres | Self::SilenceConnections | Self::LoseReplies | Self::GitHubDown
        )
    }
}

pub(super) struct Storm {
    pub weft: Weft,
    pub network: Arc<Network>,
    /// Between the servers and Postgres.
    pub proxy: Proxy,
    /// Past the proxy.
    database: String,
    clock: WallClock,
    second: Server,
    workers: Vec<Process>,
    token: String,
    paused_backends: Vec<i32>,
    /// With how many more faults each is to last.
    in_force: Vec<(Fault, u32)>,
}

impl Storm {
    pub(super) async fn new(
        weft: Weft,
        second: Server,
        network: Arc<Network>,
        database: String,
        proxy: Proxy,
        clock: WallClock,
    ) -> Self {
        let token = weft.token(weft_protocol::Role::Worker).await;
        let mut storm = Self {
            weft,
            network,
            proxy,
            database,
            clock,
            second,
            workers: Vec::new(),
            token,
            paused_backends: Vec::new(),
            in_force: Vec::new(),
        };
        storm.workers = WORKERS.map(|name| storm.worker(name)).into();
        storm
    }

    fn worker(&self, name: &str) -> Process {
        let worker = self.weft.cli(&format!(
            "worker --name {name} --gpu sm_75 --gpu sm_90 --data-dir worker-{name}"
        ));
        worker
            .env("WEFT_URL", &self.network.url)
            .token(&self.token)
            .spawn()
    }

    fn server(&mut self, index: usize) -> &mut Server {
        if index == 0 {
            &mut self.weft.server
        } else {
            &mut self.second
        }
    }

    pub(super) async fn strike(&mut self, random: &mut fastrand::Rng) {
        let fault = std::iter::repeat_with(|| Fault::choose(random))
            .find(|fault| !self.lasts(*fault))
            .unwrap();
        let length = random.u32(LENGTH);
        self.set(fault, true).await;
        self.in_force.push((
            fault,
            if fault.stops_everything() && random.u8(..6) > 0 {
                1
            } else {
                length
            },
        ));
        tokio::time::sleep(BETWEEN_FAULTS).await;
        self.in_force
            .iter_mut()
            .for_each(|(_, left)| *left = left.saturating_sub(1));
        self.heal_those_due().await;
    }

    pub(super) async fn calm(&mut self) {
        self.in_force.iter_mut().for_each(|(_, left)| *left = 0);
        self.heal_those_due().await;
    }

    fn lasts(&self, fault: Fault) -> bool {
        self.in_force.iter().any(|(other, _)| *other == fault)
    }

    async fn heal_those_due(&mut self) {
        // A server starts only once its database answers.
        self.in_force
            .sort_by_key(|(fault, _)| matches!(fault, Fault::KillServer(_)));
        for (fault, left) in self.in_force.clone() {
            if left == 0
                && !(matches!(fault, Fault::KillServer(_)) && self.lasts(Fault::PausePostgres))
            {
                self.set(fault, false).await;
                self.in_force.retain(|(other, _)| *other != fault);
            }
        }
    }

    async fn set(&mut self, fault: Fault, on: bool) {
        let pause = if on { Signal::SIGSTOP } else { Signal::SIGCONT };
        match fault {
            Fault::KillServer(index) if on => self.server(index).crash().await,
            Fault::KillServer(index) => {
                drop(self.connect().await);
                // One of them may hold the lock that migrations take.
                self.proxy.close_silent();
                self.server(index).restart().await;
            }
            Fault::PauseServer(index) => self
                .server(index)
                .process()
                .into_iter()
                .for_each(|it| it.signal(pause)),
            Fault::KillWorker(index) if on => self.workers[index].kill(),
            Fault::KillWorker(index) => self.workers[index] = self.worker(WORKERS[index]),
            Fault::PauseWorker(index) => self.workers[index].signal(pause),
            // Its supervisor starts it again.
            Fault::KillPostgres if on => {
                self.signal_backends(Signal::SIGCONT);
                let postmaster = sqlx::query_scalar(
                    r"select split_part(pg_read_file('postmaster.pid'), e'\n', 1)::int",
                );
                kill(
                    Pid::from_raw(
                        postmaster
                            .fetch_one(&mut self.connect().await)
                            .await
                            .unwrap(),
                    ),
                    Signal::SIGKILL,
                )
                .unwrap();
            }
            Fault::PausePostgres => {
                if on {
                    let backends = sqlx::query_scalar(
                        "select pid from pg_stat_activity where application_name = 'weft'",
                    );
                    self.paused_backends =
                        backends.fetch_all(&mut self.connect().await).await.unwrap();
                }
                self.signal_backends(pause);
            }
            Fault::CutConnections if on => {
                self.signal_backends(Signal::SIGCONT);
                let cut = sqlx::query(
                    "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'weft'",
                );
                cut.execute(&mut self.connect().await).await.unwrap();
            }
            Fault::KillPostgres | Fault::CutConnections => {}
            Fault::SilenceConnections if on => self.proxy.silence(),
            Fault::SilenceConnections => self.proxy.close_silent(),
            Fault::StepClocks { minutes } => self.clock.set_ahead(if on { minutes } else { 0 }),
            Fault::LoseReplies => self.network.losing_replies.store(on, Relaxed),
            Fault::RepeatRequests => self.network.repeating.store(on, Relaxed),
            Fault::GitHubDown => self.weft.github.faults(|faults| faults.outage = on),
            Fault::GitHubLosesReplies => self.weft.github.faults(|faults| faults.lose_replies = on),
            Fault::GitHubDropsWebhooks => self
                .weft
                .github
                .faults(|faults| faults.drop_deliveries = on),
            Fault::GitHubRepeatsWebhooks => self
                .weft
                .github
                .faults(|faults| faults.repeat_deliveries = on),
        }
    }

    fn signal_backends(&mut self, signal: Signal) {
        // One may have exited by itself.
        self.paused_backends.retain(|backend| {
            kill(Pid::from_raw(*backend), signal).is_ok() && signal == Signal::SIGSTOP
        });
    }

    pub(super) async fn connect(&self) -> PgConnection {
        until("Postgres", async || {
            PgConnection::connect(&self.database).await.ok()
        })
        .await
    }

    pub(super) fn expect_all_running(&self) {
        let servers = [&self.weft.server, &self.second].map(|server| server.process().unwrap());
        for process in servers.into_iter().chain(&self.workers) {
            process.expect_running();
            assert!(!process.log().contains("panicked"), "{}", process.log());
        }
    }
}

impl Drop for Storm {
    fn drop(&mut self) {
        self.signal_backends(Signal::SIGCONT);
    }
}
