//! What to do with a batch's result. The command line, the API and the dashboard all offer these steps.

use weft_model::text::list;

use super::{
    CommitRef, FollowUpKind, NextAction, NextStep, Pick, PickReport, PickStatus, PickVerdict,
    StartPick,
};

impl PickReport {
    /// Fills in `next`. `can_land` says that Weft may open pull requests in the repository.
    pub fn with_next_steps(mut self, can_land: bool) -> Self {
        self.next = self.next_steps(can_land);
        self
    }

    /// Whether it has passed and Weft opens no pull request for it, as on a plain git remote.
    pub fn must_be_landed_by_hand(&self) -> bool {
        let is_offered = self.next.iter().any(|it| it.action == NextAction::Land);
        self.finished
            && self.verdict == PickVerdict::Passed
            && !is_offered
            && self.pull_request.is_none()
    }

    fn next_steps(&self, can_land: bool) -> Vec<NextStep> {
        // Somebody's own pull request is changed by pushing to it.
        let is_pull_request = self.beyond.is_some() && self.head.is_none();
        if !self.finished || is_pull_request || self.changes_nothing() {
            return Vec::new();
        }
        let same = |action| Some(self.step(action, Vec::new(), |_| true));
        let steps = match self.verdict {
            PickVerdict::Applies => [same(NextAction::Validate), self.adding_fixes()],
            PickVerdict::Inconclusive => [same(NextAction::Validate), None],
            PickVerdict::Passed => [
                same(NextAction::Land).filter(|_| can_land && self.pull_request.is_none()),
                self.adding_fixes(),
            ],
            PickVerdict::Conflict => {
                let lacking = self.picks.iter().flat_map(|pick| &pick.prerequisites);
                let conflicts = |pick: &Pick| pick.status == PickStatus::Conflict;
                [
                    self.adding(NextAction::AddLacking, lacking),
                    self.dropping(NextAction::DropConflicting, conflicts),
                ]
            }
            PickVerdict::Regression => {
                let regressions = &self.comparison.regressions;
                let is_culprit = |pick: &Pick| {
                    let mut culprits = regressions.iter().flat_map(|it| &it.culprit);
                    culprits.any(|culprit| *culprit == pick.source)
                };
                [
                    self.dropping(NextAction::DropCulprit, is_culprit),
                    self.adding_fixes(),
                ]
            }
        };
        steps.into_iter().flatten().collect()
    }

    fn adding_fixes(&self) -> Option<NextStep> {
        let later = self.picks.iter().flat_map(|pick| &pick.follow_ups);
        let fixes = later.filter(|later| later.kind == FollowUpKind::Fix);
        self.adding(NextAction::AddFixes, fixes.map(|fix| &fix.source))
    }

    /// A branch made by hand holds what it holds, so nothing is added to it or dropped from it.
    fn adding<'a>(
        &self,
        action: NextAction,
        commits: impl Iterator<Item = &'a CommitRef>,
    ) -> Option<NextStep> {
        let mut commits: Vec<CommitRef> = commits.cloned().collect();
        commits.sort_by_key(|commit| (commit.pr, commit.commit.clone()));
        commits.dedup();
        if commits.is_empty() || self.head.is_some() {
            return None;
        }
        let specs: Vec<String> = commits.iter().map(CommitRef::spec).collect();
        let mut step = self.step(action, commits, |_| true);
        step.request.picks.splice(..0, specs);
        Some(step)
    }

    fn dropping(&self, action: NextAction, drops: impl Fn(&Pick) -> bool) -> Option<NextStep> {
        let dropped = self.picks.iter().filter(|pick| drops(pick));
        let dropped = dropped.map(|pick| pick.source.clone()).collect();
        let step = self.step(action, dropped, |pick| !drops(pick));
        let is_useful = !step.commits.is_empty() && !step.request.picks.is_empty();
        (is_useful && self.head.is_none()).then_some(step)
    }

    fn step(
        &self,
        action: NextAction,
        commits: Vec<CommitRef>,
        keeps: impl Fn(&Pick) -> bool,
    ) -> NextStep {
        let is_wanted =
            |pick: &&Pick| pick.status != PickStatus::AlreadyPicked || self.head.is_some();
        let picks = self.picks.iter().filter(is_wanted).filter(|it| keeps(it));
        let request = StartPick {
            picks: picks.map(Pick::spec).collect(),
            onto: self.onto.clone(),
            from: Some(self.from.clone()),
            head: self.head.clone(),
            revert: self.revert,
            // A pull request that is open must not go on showing the batch as it was.
            open_pr: action == NextAction::Land || self.pull_request.is_some(),
            dry_run: self.id.is_none() && action != NextAction::Validate,
            ..StartPick::default()
        };
        NextStep {
            action,
            commits,
            request,
        }
    }
}

impl NextStep {
    /// The step in a few words, such as "drop the culprit #24".
    pub fn words(&self) -> String {
        let names: Vec<String> = self.commits.iter().map(ToString::to_string).collect();
        let names = list(&names, 3);
        match self.action {
            NextAction::Validate => "validate it".to_owned(),
            NextAction::Land => "land it with a pull request".to_owned(),
            NextAction::AddLacking => format!("add what is lacking, {names}"),
            NextAction::AddFixes => format!("add what fixes it, {names}"),
            NextAction::DropConflicting => format!("drop what conflicts, {names}"),
            NextAction::DropCulprit => format!("drop the culprit, {names}"),
        }
    }
}
