//! What one pipeline makes of the event and the change: its trigger, and which of its conditions hold.

use crate::change::Change;
use crate::expand::Unit;
use crate::pipeline::{Clause, Cover, Definition, Kind, Trigger, When, WhenId};
use crate::text::{clipped, some_of};
use crate::{Code, CodeKind, Context, Event};

/// A part of a longer list, with its negations, would explain nothing.
const MOST_PATTERNS_SHOWN: usize = 5;

pub(super) struct Situation<'a> {
    pub(super) definition: &'a Definition,
    pub(super) change: &'a Change,
    pub(super) context: &'a Context,
    /// The context's event, except that a pull request into a release branch is a pick.
    pub(super) event: Event,
    pub(super) code: Code,
    outcomes: Vec<WhenOutcome>,
}

/// How a `when` came out.
pub(super) struct WhenOutcome {
    pub(super) holds: bool,
    /// Empty for a condition that asks nothing.
    pub(super) why: String,
    /// It holds through a clause with `paths`.
    pub(super) by_paths: bool,
    /// `events`, `branches` or `inputs` keeps every clause from holding, whatever the change.
    pub(super) kept_off: bool,
    /// It holds through those keys alone, whatever the change.
    settled: bool,
}

/// What `paths` and `code` count as where changed files do not narrow the run: whichever leaves nothing out.
#[derive(Clone, Copy, PartialEq)]
enum Unnarrowed {
    Met,
    /// Under an `unless`.
    Unmet,
}

/// Why one key of a clause holds, or why it does not.
type Answer = Result<String, String>;

impl<'a> Situation<'a> {
    pub(super) fn new(
        definition: &'a Definition,
        change: &'a Change,
        context: &'a Context,
    ) -> Self {
        let is_pick = context.event == Event::PullRequest
            && definition.releases.branches.matches(&context.branch);
        let event = if is_pick {
            Event::Pick
        } else {
            context.event.clone()
        };
        let code = change.code(|kind, path| definition.code.get(&kind)?.verdict(path));
        let mut situation = Self {
            definition,
            change,
            context,
            event,
            code,
            outcomes: Vec::new(),
        };
        situation.outcomes = definition
            .whens
            .iter()
            .map(|when| situation.judge(when, Unnarrowed::Met))
            .collect();
        situation
    }

    pub(super) fn outcome(&self, when: WhenId) -> &WhenOutcome {
        &self.outcomes[when.0]
    }

    /// How the unit's own `when` came out, if it has one.
    pub(super) fn outcome_for(&self, unit: &Unit) -> Option<&WhenOutcome> {
        let when = self.definition.setting(unit, |settings| settings.when)?;
        Some(self.outcome(when))
    }

    /// Whether the unit's `when` is for other events or branches.
    pub(super) fn keeps_off(&self, unit: &Unit) -> bool {
        self.outcome_for(unit)
            .is_some_and(|outcome| outcome.kept_off)
    }

    /// The trigger, or why it starts nothing here.
    pub(super) fn trigger(&self) -> Result<&'a Trigger, String> {
        let triggers = &self.definition.triggers;
        let Context {
            branch,
            default_branch,
            ..
        } = self.context;
        let trigger = triggers
            .of(&self.event)
            .ok_or_else(|| format!("the trigger {} is off", self.event))?;
        if self.is_cut_for_draft() {
            return Err("the pull request is a draft".to_owned());
        }
        if self.event == Event::Push && !self.definition.watches_pushes_to(branch, default_branch) {
            return Err(format!(
                "{branch} is not among the branches of the trigger push"
            ));
        }
        match triggers
            .schedule(&self.event)
            .filter(|schedule| !schedule.applies_to(branch, default_branch))
        {
            Some(schedule) => Err(format!(
                "{branch} is not among the branches of the schedule {}",
                schedule.name
            )),
            None => Ok(trigger),
        }
    }

    /// Whether the trigger starts nothing only because the pull request is a draft.
    pub(super) fn is_cut_for_draft(&self) -> bool {
        let triggers = &self.definition.triggers;
        self.context.draft
            && self.context.event == Event::PullRequest
            && triggers.skips_drafts
            && triggers.of(&self.event).is_some()
    }

    pub(super) fn cover(&self) -> Cover {
        self.trigger()
            .ok()
            .filter(|_| !self.is_blind())
            .map_or(Cover::All, |trigger| trigger.cover)
    }

    pub(super) fn is_guarded(&self) -> bool {
        matches!(
            self.event,
            Event::PullRequest | Event::MergeGroup | Event::Pick
        )
    }

    /// The change would narrow this run, but could not be read.
    pub(super) fn is_blind(&self) -> bool {
        self.change.why_unreadable().is_some() && self.event_narrows()
    }

    /// Whether the change is made only of files that `ignore` names.
    pub(super) fn is_ignored(&self) -> bool {
        let mut paths = self.change.paths().peekable();
        self.narrows()
            && paths.peek().is_some()
            && paths.all(|path| self.definition.ignore.matches(path))
    }

    /// Such as "pull request", to follow "every" or "this".
    pub(super) fn noun(&self) -> String {
        match (&self.event, self.definition.triggers.schedule(&self.event)) {
            (_, Some(schedule)) => format!("{} run", schedule.name),
            (Event::Manual | Event::Schedule(_), _) => format!("{} run", self.event),
            (event, _) => event.trigger().replace('_', " "),
        }
    }

    fn event_narrows(&self) -> bool {
        matches!(self.event, Event::PullRequest | Event::MergeGroup)
            || (self.event == Event::Push && self.definition.triggers.narrows_pushes)
    }

    fn narrows(&self) -> bool {
        self.event_narrows() && self.change.why_unreadable().is_none()
    }

    fn judge(&self, when: &When, unnarrowed: Unnarrowed) -> WhenOutcome {
        let mut outcome = WhenOutcome {
            holds: false,
            why: String::new(),
            by_paths: false,
            kept_off: true,
            settled: false,
        };
        let mut failures = Vec::new();
        for clause in &when.0 {
            let placement = [
                self.events(clause),
                self.branches(clause),
                self.inputs(clause),
            ];
            let inverse = match unnarrowed {
                Unnarrowed::Met => Unnarrowed::Unmet,
                Unnarrowed::Unmet => Unnarrowed::Met,
            };
            let exception = clause
                .unless
                .as_ref()
                .map(|unless| self.judge(unless, inverse));
            outcome.kept_off &= placement.iter().flatten().any(Result::is_err)
                || exception.as_ref().is_some_and(|it| it.settled);
            let on_change =
                [self.kinds(clause), self.paths(clause)].map(|answer| match unnarrowed {
                    Unnarrowed::Unmet if !self.narrows() => answer.map(|_| Err(String::new())),
                    _ => answer,
                });
            let labels = self.labels(clause);
            let is_placement = labels.is_none()
                && on_change.iter().all(Option::is_none)
                && exception.as_ref().is_none_or(|it| it.kept_off);
            let exception = exception
                .filter(|it| it.holds)
                .map(|it| Err(excepted(&it.why)));
            let answers = placement
                .into_iter()
                .chain([labels])
                .chain(on_change)
                .chain([exception]);
            match answers.flatten().collect::<Result<Vec<_>, _>>() {
                Ok(mut reasons) => {
                    outcome.by_paths |= clause.paths.is_some();
                    outcome.settled |= is_placement;
                    if !std::mem::replace(&mut outcome.holds, true) {
                        reasons.dedup();
                        outcome.why = reasons.join(", and ");
                    }
                }
                Err(why) => failures.push(why),
            }
        }
        if !outcome.holds {
            outcome.why = some_of(failures);
        }
        WhenOutcome {
            why: clipped(outcome.why),
            ..outcome
        }
    }

    fn events(&self, clause: &Clause) -> Option<Answer> {
        let events = clause.events.as_ref()?;
        let schedule = self
            .definition
            .triggers
            .schedule(&self.event)
            .map(|schedule| &schedule.name);
        let found = events
            .iter()
            .find(|name| *name == self.event.trigger() || Some(*name) == schedule);
        Some(
            found
                .map(|name| format!("the event is {name}"))
                .ok_or_else(|| format!("the event is not {}", either(events))),
        )
    }

    fn branches(&self, clause: &Clause) -> Option<Answer> {
        let globs = clause.branches.as_ref()?;
        let Some(branch) = self.context.on_branch() else {
            return Some(Err(format!("this {} is on no branch", self.noun())));
        };
        Some(match globs.matches(branch) {
            true => Ok(format!("the branch is {branch}")),
            false => Err(format!(
                "the branch {branch} does not match {}",
                some_of(globs.patterns())
            )),
        })
    }

    fn inputs(&self, clause: &Clause) -> Option<Answer> {
        let answer = |(name, wanted): &(String, Vec<String>)| {
            let mut declared = self.definition.triggers.inputs.iter();
            let input = declared.find(|input| input.name == *name);
            match input.and_then(|input| input.value_in(self.context)) {
                Some(value) if wanted.contains(value) => Ok(format!("the input {name} is {value}")),
                _ => Err(format!("the input {name} is not {}", either(wanted))),
            }
        };
        let answers: Result<Vec<_>, _> = clause.inputs.as_ref()?.iter().map(answer).collect();
        Some(answers.map(|reasons| reasons.join(", and ")))
    }

    fn labels(&self, clause: &Clause) -> Option<Answer> {
        let wanted = clause.labels.as_ref()?;
        let on_a_pull_request = self.context.is_pull_request || self.event == Event::Pick;
        let is_set = |label: &&String| {
            self.context
                .labels
                .iter()
                .any(|it| it.to_lowercase() == label.to_lowercase())
        };
        let found = wanted.iter().find(is_set).filter(|_| on_a_pull_request);
        Some(
            found
                .map(|label| format!("it has the label {label}"))
                .ok_or_else(|| format!("there is no label {}", either(wanted))),
        )
    }

    fn kinds(&self, clause: &Clause) -> Option<Answer> {
        let kinds = clause.code.as_ref()?;
        let found = kinds.iter().find_map(|kind| {
            let path = self.first_file_of(kind)?;
            Some(match kind {
                Kind::BuiltIn(CodeKind::Build) => format!("{path} is a build file"),
                _ => format!("{path} is {} code", kind.title()),
            })
        });
        let titles: Vec<&str> = kinds.iter().map(Kind::title).collect();
        Some(
            found
                .or_else(|| self.unnarrowed())
                .ok_or_else(|| format!("no {} code changed", either(&titles))),
        )
    }

    fn first_file_of(&self, kind: &Kind) -> Option<&str> {
        match kind {
            Kind::BuiltIn(kind) => Some(&self.code.of(*kind).first()?.path),
            Kind::Backend(name) => {
                let backend = self.definition.backends().find(|it| it.name == *name)?;
                self.change
                    .paths_of_code()
                    .find(|path| backend.code.matches(path))
            }
        }
    }

    fn paths(&self, clause: &Clause) -> Option<Answer> {
        let globs = clause.paths.as_ref()?;
        let found = self
            .change
            .paths()
            .find(|path| globs.matches(path))
            .map(|path| format!("{path} changed"));
        let missing = || match globs.patterns() {
            few if few.len() <= MOST_PATTERNS_SHOWN => {
                format!("no changed file matches {}", some_of(few))
            }
            many => format!(
                "no changed file is among its `paths` ({} globs)",
                many.len()
            ),
        };
        Some(found.or_else(|| self.unnarrowed()).ok_or_else(missing))
    }

    /// Why `paths` and `code` count as met, if they do.
    fn unnarrowed(&self) -> Option<String> {
        match (self.event_narrows(), self.narrows()) {
            (_, true) => None,
            (true, _) => Some("the change could not be read".to_owned()),
            (false, _) => Some(format!("changed files do not narrow this {}", self.noun())),
        }
    }
}

fn either<T: AsRef<str>>(choices: &[T]) -> String {
    match choices {
        [] => "any of an empty list".to_owned(),
        [only] => only.as_ref().to_owned(),
        [others @ .., last] => format!(
            "{} or {}",
            some_of(others.iter().map(T::as_ref)),
            last.as_ref()
        ),
    }
}

fn excepted(why: &str) -> String {
    match why {
        "" => "its `unless` always holds".to_owned(),
        _ => format!("its `unless` holds, as {why}"),
    }
}
