//! What holds after any history of commands.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weft_pipelines::CellId;

use super::needs::Readiness;
use super::scenario::{Happening, Scene, history};
use super::*;
use crate::{AttemptId, RunEvent, RunId, RunStatus, Verdict};

/// What goes on around a happening.
#[derive(Clone, Copy, Debug)]
struct Surroundings {
    /// The time of day moves by this much, either way.
    minutes: i64,
    /// A plan finds earlier passes for its cells.
    can_reuse: bool,
    /// The blob store loses every artifact.
    loses_artifacts: bool,
    /// An attempt that ends has left a GPU sick, as often as this.
    sick_gpus: u32,
}

fn surroundings() -> impl Strategy<Value = Surroundings> {
    let is_rare = || prop::bool::weighted(0.1);
    let sick_gpus = prop_oneof![9 => Just(0), 1 => 1..4_u32];
    (-5..20_i64, is_rare(), is_rare(), sick_gpus).prop_map(
        |(minutes, can_reuse, loses_artifacts, sick_gpus)| Surroundings {
            minutes,
            can_reuse,
            loses_artifacts,
            sick_gpus,
        },
    )
}

/// A run, and a record of what its cells have earned that is kept apart from it.
struct Trial {
    scene: Scene,
    now: Timestamp,
    /// The cells that have passed or been reused since they were last added or restarted.
    earned: BTreeSet<CellId>,
    /// The same for waivers.
    waived: BTreeSet<CellId>,
    /// The deploys whose scripts may have begun since a person last retried anything.
    deployed: BTreeSet<CellId>,
}

impl Trial {
    fn new(fork: bool) -> Self {
        let now = Timestamp::UNIX_EPOCH;
        let run = Run::new(Head::new(RunId(1), RunEvent::PullRequest, fork, false, now));
        Self {
            scene: Scene::new(run),
            now,
            earned: BTreeSet::new(),
            waived: BTreeSet::new(),
            deployed: BTreeSet::new(),
        }
    }

    fn play(&mut self, happening: &Happening, surroundings: Surroundings) {
        self.now += TimeDelta::minutes(surroundings.minutes);
        for cell in &mut self.scene.run.cells {
            cell.artifacts_lost |=
                surroundings.loses_artifacts && cell.status == CellStatus::Passed;
        }
        let command = within(self.scene.command(happening), surroundings);
        let before = self.scene.run.clone();
        let Ok(changes) = self.scene.run.apply(command.clone(), self.now) else {
            assert_eq!(self.scene.run, before, "a refusal changes nothing");
            return;
        };
        self.scene.note(happening, &changes);
        self.check_deploys(&before, &command, &changes);
        self.keep_record(&before, &command, &changes);
        self.check_gate();
        check_changes(&before, &self.scene.run, &changes);
        check_state(&self.scene.run);
    }

    /// No deploy is reused, and none starts twice unless a person has asked for a retry between.
    fn check_deploys(&mut self, before: &Run, command: &Command, changes: &Changes) {
        match command {
            Command::Retry(_) => self.deployed.clear(),
            Command::NeedsLost { cell } if status_in(before, cell) == Some(CellStatus::Running) => {
                self.deployed.remove(cell);
            }
            _ => {}
        }
        for (place, change) in &changes.moved {
            let cell = &self.scene.run.cells[*place];
            match cell.status {
                _ if !cell.rules.is_deploy => {}
                CellStatus::Passed => assert_eq!(change.from, Some(CellStatus::Running)),
                CellStatus::Running => {
                    assert!(
                        self.deployed.insert(cell.id.clone()),
                        "{} deploys twice",
                        cell.id
                    );
                }
                _ => {}
            }
        }
    }

    fn keep_record(&mut self, before: &Run, command: &Command, changes: &Changes) {
        for (place, change) in &changes.moved {
            let id = &self.scene.run.cells[*place].id;
            if change.from.is_none() || change.restarted {
                self.earned.remove(id);
                self.waived.remove(id);
            }
            if let (None, Command::Planned(plan)) = (change.from, command) {
                self.earned
                    .extend(plan.cells[*place].earlier_pass.map(|_| id.clone()));
            }
        }
        match command {
            Command::AttemptsEnded(ends) => {
                let was_running = |id: &CellId| status_in(before, id) == Some(CellStatus::Running);
                let passes = ends
                    .iter()
                    .filter(|end| end.verdict == Verdict::Passed && was_running(&end.cell));
                self.earned.extend(passes.map(|end| end.cell.clone()));
            }
            Command::PassesFound(passes) => {
                let was_queued = |id: &&CellId| status_in(before, id) == Some(CellStatus::Queued);
                self.earned
                    .extend(passes.keys().filter(was_queued).cloned());
            }
            Command::Waive(named, _) => self.waived.extend(named.ids.iter().cloned()),
            _ => {}
        }
    }

    fn check_gate(&self) {
        let run = &self.scene.run;
        if run.head.status == RunStatus::Passed {
            assert_eq!(run.gate(), GateState::Passed);
        }
        if run.gate() != GateState::Passed {
            return;
        }
        assert!(
            run.head.has_current_plan(),
            "green on a plan that is out of date"
        );
        assert!(!run.head.is_cut_for_draft(), "green on a draft's plan");
        assert!(!run.head.needs_approval(), "green without approval");
        for sketch in self.scene.sketches.iter().filter(|sketch| sketch.required) {
            assert!(
                self.earned.contains(&sketch.id) || self.waived.contains(&sketch.id),
                "green without {sketch:?}"
            );
        }
    }
}

/// Adds to a command what its surroundings bring.
fn within(mut command: Command, surroundings: Surroundings) -> Command {
    match &mut command {
        Command::Planned(plan) if surroundings.can_reuse => {
            let pass = EarlierPass {
                run: RunId(0),
                attempt: AttemptId(0),
                declared: false,
            };
            plan.cells
                .iter_mut()
                .for_each(|cell| cell.earlier_pass = Some(pass));
        }
        Command::AttemptsEnded(ends) => {
            let sick_gpus = SickGpus {
                by_cell: surroundings.sick_gpus,
                by_run: surroundings.sick_gpus,
            };
            ends.iter_mut().for_each(|end| end.sick_gpus = sick_gpus);
        }
        _ => {}
    }
    command
}

fn status_in(run: &Run, id: &CellId) -> Option<CellStatus> {
    run.cells
        .iter()
        .find(|cell| cell.id == *id)
        .map(|cell| cell.status)
}

/// A store writes only what the changes name, so they must name everything. `move_cell` checks each transition.
fn check_changes(before: &Run, after: &Run, changes: &Changes) {
    for (place, cell) in after.cells.iter().enumerate() {
        match changes.moved.get(&place) {
            Some(Move { from: None, .. }) => assert!(changes.took_plan),
            Some(Move { from, .. }) => assert_eq!(*from, status_in(before, &cell.id)),
            None => assert_eq!(Some(cell.status), status_in(before, &cell.id)),
        }
    }
    for cell in before
        .cells
        .iter()
        .filter(|cell| status_in(after, &cell.id).is_none())
    {
        assert!(
            changes
                .dropped
                .iter()
                .any(|dropped| dropped.cell.id == cell.id)
        );
    }
    if after.head.status.is_finished() && !before.head.status.is_finished() {
        assert!(changes.ending.is_some());
    }
    if before.head.superseded {
        assert_eq!(before.head, after.head, "a superseded run goes on");
        assert!(changes.moved.is_empty());
    }
}

fn check_state(run: &Run) {
    let has_unfinished = run.cells.iter().any(|cell| !cell.status.is_finished());
    match run.head.status {
        RunStatus::Running => assert!(
            has_unfinished || run.head.wants_plan(),
            "it waits for nothing"
        ),
        RunStatus::AwaitingApproval => {}
        _ => assert!(!has_unfinished, "it ended with work to do"),
    }
    for cell in &run.cells {
        let needs = cell
            .need_groups
            .iter()
            .flat_map(|group| &run.groups[*group].members);
        let needs = needs.map(|need| Needs::of(&run.cells[*need].id, run.cells[*need].status));
        let needs = needs
            .fold(Needs::default(), Needs::and)
            .readiness(cell.rules);
        match cell.status {
            CellStatus::Queued => {
                assert_eq!(needs, Readiness::Now, "{} is queued too soon", cell.id)
            }
            CellStatus::Waiting
                if run.head.status == RunStatus::Running && run.head.plan.is_some() =>
            {
                assert_eq!(needs, Readiness::Later, "{} waits for nothing", cell.id);
            }
            _ => {}
        }
        if matches!(cell.status, CellStatus::Queued | CellStatus::Running) {
            assert!(
                !run.head.needs_approval(),
                "{} runs without approval",
                cell.id
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_run_is_green_only_when_it_has_earned_it_and_never_sticks(
        fork in prop::bool::weighted(0.2),
        happenings in history(60),
        surroundings in prop::collection::vec(surroundings(), 61),
    ) {
        let mut trial = Trial::new(fork);
        for (happening, surroundings) in happenings.iter().zip(surroundings) {
            trial.play(happening, surroundings);
        }
    }

    #[test]
    fn a_run_that_is_not_superseded_can_always_become_green(fork in any::<bool>(), happenings in history(40)) {
        let calm = Surroundings { minutes: 8, can_reuse: false, loses_artifacts: false, sick_gpus: 0 };
        let mut trial = Trial::new(fork);
        for happening in happenings.iter().filter(|happening| !matches!(happening, Happening::Supersede)) {
            trial.play(happening, calm);
        }
        let cells = trial.scene.sketches.clone();
        let plan = Happening::Plan { cells, is_cut_for_draft: false, fails_fast: false, is_late: false };
        let mending = [Happening::Approve, Happening::RetryEveryCell, Happening::InputsChange, plan];
        let work = [Happening::AllPass, Happening::Start(None)];
        for happening in mending.iter().chain(work.iter().cycle().take(16)).cycle().take(40) {
            trial.play(happening, calm);
            if trial.scene.run.gate() == GateState::Passed {
                return Ok(());
            }
        }
        prop_assert!(false, "it is stuck at {:?}", trial.scene.run);
    }
}
