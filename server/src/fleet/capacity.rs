//! What the fleet can and cannot take, and why.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use sqlx::types::Json;
use weft_protocol::{Machine, OfflineCause, RunnerId, RunnerState, Timestamp};

use super::{Demand, Requirement};
use crate::platform::Platform;
use crate::platform::error::Result;
use crate::platform::text;

/// Runners that come and go would otherwise fill every list.
const FORGET_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Every runner that has been seen lately, by name.
pub(crate) struct Capacity(pub(super) Vec<Member>);

pub(super) struct Member {
    pub id: RunnerId,
    pub name: String,
    pub machine: Json<Machine>,
    pub forks: bool,
    pub seen_at: Timestamp,
    draining: bool,
    stopped: bool,
    revoked: bool,
    silent: bool,
}

impl Member {
    pub(super) fn offline_cause(&self) -> Option<OfflineCause> {
        match (self.stopped, self.silent) {
            (false, false) => None,
            _ if self.revoked => Some(OfflineCause::Revoked),
            (true, _) => Some(OfflineCause::Stopped),
            (false, true) => Some(OfflineCause::Lost),
        }
    }

    /// The state that keeps it from taking jobs, if it is in one.
    pub(super) fn unavailable(&self) -> Option<RunnerState> {
        let states = [
            (self.offline_cause().is_some(), RunnerState::Offline),
            (self.draining, RunnerState::Draining),
            (self.machine.paused.is_some(), RunnerState::Paused),
        ];
        states
            .into_iter()
            .find_map(|(holds, state)| holds.then_some(state))
    }

    /// That state, with its cause if it has one.
    fn unavailable_in_words(&self) -> Option<String> {
        let state = self.unavailable()?;
        let paused = self
            .machine
            .paused
            .as_deref()
            .filter(|_| state == RunnerState::Paused);
        Some(
            match self.offline_cause().map(OfflineCause::in_words).or(paused) {
                Some(why) => format!("{state} ({why})"),
                None => state.to_string(),
            },
        )
    }

    fn meets(&self, requirement: &Requirement) -> bool {
        requirement.is_met_by(&self.machine, self.forks)
    }
}

impl Capacity {
    pub(crate) async fn read(platform: &Platform) -> Result<Self> {
        Self::read_at(platform, platform.clock.now()).await
    }

    /// Reads the fleet, and judges by `now` which runners have gone silent.
    pub(crate) async fn read_at(platform: &Platform, now: Timestamp) -> Result<Self> {
        let members = sqlx::query_as!(
            Member,
            r#"select r.id, r.name, r.machine as "machine: Json<Machine>", t.forks, r.seen_at, r.draining, r.stopped,
                   t.revoked_at is not null as "revoked!", r.seen_at < $1 as "silent!"
               from runners r join tokens t on t.id = r.token_id where r.seen_at > $2 order by r.name"#,
            now - platform.settings.lease,
            now - platform.settings.lease - FORGET_AFTER
        );
        Ok(Self(members.fetch_all(&platform.db).await?))
    }

    /// Takes every runner that did not say goodbye to be online.
    pub(crate) fn presuming_online(mut self) -> Self {
        self.0.iter_mut().for_each(|member| member.silent = false);
        self
    }

    /// The runners that are online and could take such a cell, busy or idle.
    pub(crate) fn able(&self, requirement: &Requirement) -> impl Iterator<Item = RunnerId> {
        self.able_members(requirement).map(|member| member.id)
    }

    /// Whether there is any such runner. In a large fleet this is far quicker than [`Self::lack`].
    pub(crate) fn serves(&self, requirement: &Requirement) -> bool {
        self.able(requirement).next().is_some()
    }

    pub(super) fn able_members(&self, requirement: &Requirement) -> impl Iterator<Item = &Member> {
        let members = self.0.iter();
        members.filter(|member| member.unavailable().is_none() && member.meets(requirement))
    }

    pub(crate) fn why_queued(&self, requirement: &Requirement) -> String {
        self.lack(requirement).unwrap_or_else(|| {
            format!(
                "waiting its turn on {}",
                text::count(self.able(requirement).count(), "capable runner")
            )
        })
    }

    /// Why no runner online could take such a cell, if none could.
    pub(crate) fn lack(&self, requirement: &Requirement) -> Option<String> {
        if self.serves(requirement) {
            return None;
        }
        let mut by_state = BTreeMap::<String, Vec<&str>>::new();
        for member in self.0.iter().filter(|member| member.meets(requirement)) {
            if let Some(state) = member.unavailable_in_words() {
                by_state.entry(state).or_default().push(&member.name);
            }
        }
        let resting = by_state.iter().map(|(state, names)| {
            let verb = if names.len() == 1 { "is" } else { "are" };
            format!("{} {verb} {state}", text::list(names, 3))
        });
        let resting = resting.collect_vec();
        if !resting.is_empty() {
            return Some(format!(
                "no runner that could take it is in service: {}",
                text::list(&resting, 3)
            ));
        }
        Some(self.unmet(requirement))
    }

    /// Names what nobody has. If each thing is to be had somewhere, names the first that does not go with the others.
    fn unmet(&self, requirement: &Requirement) -> String {
        if let Some(why) = requirement.beyond_its_system() {
            return why;
        }
        let anyone = |demands: &[Demand]| {
            self.0.iter().any(|member| {
                demands
                    .iter()
                    .all(|demand| demand.is_met_by(&member.machine, member.forks))
            })
        };
        let words = |demands: &[Demand]| demands.iter().map(Demand::to_string).collect_vec();
        // The memory, driver and health of GPUs are worth naming only where they are what is lacking.
        let plain = |demand: &Demand| match *demand {
            Demand::GpuMemory(gpus) => anyone(&[Demand::Gpus(gpus)]) && !anyone(&[*demand]),
            Demand::Driver(gpus) => anyone(&[Demand::GpuMemory(gpus)]) && !anyone(&[*demand]),
            Demand::HealthyGpus(gpus) => anyone(&[Demand::Driver(gpus)]) && !anyone(&[*demand]),
            Demand::Os(os) => os != "linux" || (!self.0.is_empty() && !anyone(&[*demand])),
            _ => true,
        };
        let demands: Vec<_> = requirement.demands().collect();
        // No runner takes the cell, so one that has all that it demands must be refusing it.
        if anyone(&demands) {
            return "the runners that could take it keep to cells with GPUs; give a pool `cpu_cells: true`, or add one without GPUs".to_owned();
        }
        let absent: Vec<_> = demands
            .iter()
            .copied()
            .filter(|demand| plain(demand) && !anyone(&[*demand]))
            .collect();
        if !absent.is_empty() {
            return format!("no runner has {}", words(&absent).join(", or "));
        }
        match (0..demands.len()).find(|last| !anyone(&demands[..=*last])) {
            Some(last) if last > 0 => {
                let met: Vec<_> = demands[..last].iter().copied().filter(plain).collect();
                format!(
                    "no runner with {} has {}",
                    text::list(&words(&met), 5),
                    demands[last]
                )
            }
            _ => "no runner is connected; start one with `weft worker`".to_owned(),
        }
    }
}
