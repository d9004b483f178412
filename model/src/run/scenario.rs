//! Random histories of a run, for property tests here and of whatever stores runs.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use weft_pipelines::CellId;

use super::{
    AttemptEnd, CellRules, CellState, Changes, Command, EarlierPass, InputsVersion, NamedCells,
    NeedGroup, NewPlan, PlanState, PlannedCell, Run,
};
use crate::{AttemptId, Cancellation, CellStatus, Problem, Verdict, Waiver};

const MOST_CELLS: usize = 7;

/// One cell of a random plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sketch {
    pub id: CellId,
    /// Cells of the same job are needed as one group.
    pub job: String,
    pub needs: Vec<CellId>,
    pub required: bool,
    pub uses_gpus: bool,
    pub retries: u32,
    pub rules: CellRules,
}

/// Something that happens. It picks its cells only when it happens, so that it suits the run's state then.
#[derive(Clone, Debug)]
pub enum Happening {
    /// A plan arrives. A late one was made from older inputs.
    Plan {
        cells: Vec<Sketch>,
        is_cut_for_draft: bool,
        fails_fast: bool,
        is_late: bool,
    },
    PlanFails,
    InputsChange,
    /// An outage holds up a running cell, or the planning.
    Outage(Option<Index>),
    OutageEnds(Index),
    Approve,
    Retry(Option<Index>),
    /// A retry that names every cell, and so takes back their waivers.
    RetryEveryCell,
    Waive(Index),
    Cancel,
    Supersede,
    /// A queued cell turns out to have passed before.
    PassFound(Index),
    /// Runners take every queued cell, or one.
    Start(Option<Index>),
    End(Index, Verdict),
    AllPass,
    GraceOver,
    NeedsLost(Index),
    NoRunner(Index),
}

/// A history that starts with a plan.
pub fn history(length: usize) -> impl Strategy<Value = Vec<Happening>> {
    (plan(), prop::collection::vec(happening(), 0..length))
        .prop_map(|(first, rest)| [vec![first], rest].concat())
}

fn happening() -> impl Strategy<Value = Happening> {
    use Verdict::*;
    let verdict = prop::sample::select(vec![
        Passed, Passed, Failed, Failed, TimedOut, Errored, Errored, HandedBack,
    ]);
    prop_oneof![
            12 => plan(),
            1 => Just(Happening::PlanFails),
            6 => Just(Happening::InputsChange),
            4 => any::<Option<Index>>().prop_map(Happening::Outage),
            1 => any::<Index>().prop_map(Happening::OutageEnds),
            4 => Just(Happening::Approve),
            8 => any::<Option<Index>>().prop_map(Happening::Retry),
            1 => Just(Happening::RetryEveryCell),
            4 => any::<Index>().prop_map(Happening::Waive),
            2 => Just(Happening::Cancel),
            1 => Just(Happening::Supersede),
            4 => any::<Index>().prop_map(Happening::PassFound),
    30 => any::<Option<Index>>().prop_map(Happening::Start),
            20 => (any::<Index>(), verdict).prop_map(|(cell, verdict)| Happening::End(cell, verdict)),
            15 => Just(Happening::AllPass),
            3 => Just(Happening::GraceOver),
            3 => any::<Index>().prop_map(Happening::NeedsLost),
            2 => any::<Index>().prop_map(Happening::NoRunner),
        ]
}

/// Plans are drawn from few shapes, so that a new plan often keeps cells of the last.
fn plan() -> impl Strategy<Value = Happening> {
    let is_rare = || prop::bool::weighted(0.15);
    let rules =
        (is_rare(), is_rare(), is_rare()).prop_map(|(is_deploy, runs_always, is_guarded)| {
            CellRules {
                is_deploy,
                runs_always,
                is_guarded,
            }
        });
    let rules = prop_oneof![Just(CellRules::default()), rules];
    let cells = prop::collection::vec(
        (is_rare(), is_rare(), is_rare(), is_rare(), rules),
        0..=MOST_CELLS,
    )
    .prop_map(|choices| {
        let mut cells: Vec<Sketch> = Vec::new();
        for (number, (is_left_out, is_optional, has_retries, needs_all, rules)) in
            choices.into_iter().enumerate()
        {
            let stage = number / 2;
            let job_before = stage.checked_sub(1).map(|before| format!("job{before}"));
            let needs = cells
                .iter()
                .filter(|need| needs_all || Some(&need.job) == job_before.as_ref());
            let sketch = Sketch {
                id: format!("job{stage}/n={number}").into(),
                job: format!("job{stage}"),
                needs: needs.map(|need| need.id.clone()).collect(),
                required: !is_optional,
                uses_gpus: number % 2 == 1,
                retries: has_retries.into(),
                rules,
            };
            if !is_left_out {
                cells.push(sketch);
            }
        }
        cells
    });
    (cells, is_rare(), prop::bool::weighted(0.3), is_rare()).prop_map(
        |(cells, is_cut_for_draft, fails_fast, is_late)| Happening::Plan {
            cells,
            is_cut_for_draft,
            fails_fast,
            is_late,
        },
    )
}

/// A run, and the plan that its cells come from.
#[derive(Clone, Debug)]
pub struct Scene {
    pub run: Run,
    pub sketches: Vec<Sketch>,
    /// The deploys that have started, under whichever plan.
    deployed: BTreeSet<CellId>,
}

impl Scene {
    pub fn new(run: Run) -> Self {
        Self {
            run,
            sketches: Vec::new(),
            deployed: BTreeSet::new(),
        }
    }

    /// The command that tells the run of `happening`. It may name a cell that is in no state for it.
    pub fn command(&self, happening: &Happening) -> Command {
        let running = |pick: &Index| self.pick(pick, |cell| cell.status == CellStatus::Running);
        let queued = |pick: &Index| self.pick(pick, |cell| cell.status == CellStatus::Queued);
        let named = |pick: &Index| NamedCells {
            selector: "some".into(),
            ids: [self.pick(pick, |_| true)].into(),
        };
        match happening {
            Happening::Plan {
                cells,
                is_cut_for_draft,
                fails_fast,
                is_late,
            } => {
                let version = InputsVersion(self.run.head.inputs_version.0 - i64::from(*is_late));
                Command::Planned(self.plan(
                    cells,
                    PlanState {
                        version,
                        cut_for_draft: *is_cut_for_draft,
                        fail_fast: *fails_fast,
                    },
                ))
            }
            Happening::PlanFails => Command::PlanFailed {
                version: self.run.head.inputs_version,
                problem: Problem::NoPipeline,
            },
            Happening::InputsChange => Command::InputsChanged,
            Happening::Outage(pick) => Command::Outage {
                why: "git is away".into(),
                cell: pick.as_ref().map(running),
            },
            Happening::OutageEnds(pick) => Command::OutageOver {
                cell: running(pick),
            },
            Happening::Approve => Command::Approve,
            Happening::Retry(pick) => Command::Retry(pick.as_ref().map(named)),
            Happening::RetryEveryCell => {
                let ids = self.run.cells.iter().map(|cell| cell.id.clone()).collect();
                Command::Retry(Some(NamedCells {
                    selector: "all".to_owned(),
                    ids,
                }))
            }
            Happening::Waive(pick) => Command::Waive(
                named(pick),
                Waiver {
                    actor: "a".into(),
                    reason: "r".into(),
                },
            ),
            Happening::Cancel => Command::Cancel(Cancellation::By("a".into())),
            Happening::Supersede => Command::Supersede(Cancellation::Closed),
            Happening::PassFound(pick) => {
                let pass = EarlierPass {
                    run: self.run.head.id,
                    attempt: AttemptId(0),
                    declared: false,
                };
                Command::PassesFound([(queued(pick), pass)].into())
            }
            Happening::Start(None) => Command::AttemptsStarted(self.ids(CellStatus::Queued)),
            Happening::Start(Some(pick)) => Command::AttemptsStarted([queued(pick)].into()),
            Happening::End(pick, verdict) => {
                Command::AttemptsEnded(vec![self.end(running(pick), *verdict)])
            }
            Happening::AllPass => {
                let cells = self.ids(CellStatus::Running).into_iter();
                Command::AttemptsEnded(cells.map(|cell| self.end(cell, Verdict::Passed)).collect())
            }
            Happening::GraceOver => Command::GraceOver,
            Happening::NeedsLost(pick) => Command::NeedsLost {
                cell: running(pick),
            },
            Happening::NoRunner(pick) => Command::NoRunner {
                cells: [queued(pick)].into(),
                why: "none".into(),
            },
        }
    }

    /// Notes what `happening` has changed.
    pub fn note(&mut self, happening: &Happening, changes: &Changes) {
        if let (Happening::Plan { cells, .. }, true) = (happening, changes.took_plan) {
            self.sketches = cells.clone();
        }
        let deployed = self.run.cells.iter().filter(|cell| cell.has_deployed);
        self.deployed.extend(deployed.map(|cell| cell.id.clone()));
    }

    /// One of the cells that are `wanted`, or with none of those, the first that any plan has.
    fn pick(&self, pick: &Index, wanted: impl Fn(&CellState) -> bool) -> CellId {
        let cells: Vec<_> = self.run.cells.iter().filter(|cell| wanted(cell)).collect();
        if cells.is_empty() {
            "job0/n=0".into()
        } else {
            pick.get(&cells).id.clone()
        }
    }

    fn ids(&self, status: CellStatus) -> BTreeSet<CellId> {
        self.run
            .cells
            .iter()
            .filter(|cell| cell.status == status)
            .map(|cell| cell.id.clone())
            .collect()
    }

    fn end(&self, cell: CellId, verdict: Verdict) -> AttemptEnd {
        let sketch = self.sketches.iter().find(|sketch| sketch.id == cell);
        AttemptEnd {
            retries: sketch.map_or(0, |sketch| sketch.retries),
            ..AttemptEnd::new(cell, verdict)
        }
    }

    /// Gives each need a group of its own, which means the same as any other grouping.
    fn plan(&self, sketches: &[Sketch], state: PlanState) -> NewPlan {
        let cells = sketches.iter().map(|sketch| {
            let is_same = |old: &Sketch| {
                *old == Sketch {
                    required: old.required,
                    rules: CellRules {
                        is_guarded: old.rules.is_guarded,
                        ..sketch.rules
                    },
                    ..sketch.clone()
                }
            };
            let needs =
                (0..sketches.len()).filter(|place| sketch.needs.contains(&sketches[*place].id));
            PlannedCell {
                id: sketch.id.clone(),
                required: sketch.required,
                uses_gpus: sketch.uses_gpus,
                rules: sketch.rules,
                need_groups: needs.collect(),
                has_deployed: self.deployed.contains(&sketch.id),
                is_unchanged: self.sketches.iter().any(is_same),
                earlier_pass: None,
                waiver: None,
            }
        });
        let groups = (0..sketches.len()).map(|place| NeedGroup::new(vec![place]));
        NewPlan {
            state,
            needs_no_approval: false,
            cells: cells.collect(),
            groups: groups.collect(),
        }
    }
}
