//! Picks in real clones.

mod by_hand;
mod choosing;
mod diagnosing;
mod reverts;

use itertools::Itertools;

use super::*;
use crate::tests::Project;

const RELEASE: &str = "rel-1.0";

/// A clone whose release branch starts at its first commit.
fn released(files: &[(&str, &str)]) -> Project {
    let project = Project::with(files);
    project.git(&["branch", RELEASE]);
    project
}

/// #13 rests on #11, and #14 on #12.
fn history() -> Project {
    let project = released(&[("a.c", "a1\n"), ("b.c", "b1\n"), ("c.c", "c1\n")]);
    project.say("Tune a (#11)", &[("a.c", "a2\n")]);
    project.say("Add a feature (#12)", &[("new.c", "n1\n")]);
    project.say("Tune a again (#13)", &[("a.c", "a3\n")]);
    project.say(
        "Fix the feature and b (#14)",
        &[("new.c", "n2\n"), ("b.c", "b2\n")],
    );
    project
}

fn typed(picks: &str) -> Vec<Choice> {
    PickSpec::parse_all(&[picks.to_owned()])
        .unwrap()
        .into_iter()
        .map(Choice::Typed)
        .collect()
}

impl Project {
    fn say(&self, message: &str, files: &[(&str, &str)]) -> Sha {
        files
            .iter()
            .for_each(|(path, content)| self.write(path, content));
        self.git(&["add", "--all"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.sha("HEAD")
    }

    fn on<T>(&self, branch: &str, work: impl FnOnce() -> T) -> T {
        self.git(&["checkout", "-q", branch]);
        let result = work();
        self.git(&["checkout", "-q", "main"]);
        result
    }

    fn route(&self) -> Route {
        let tip = |name| self.repository().tip(name).unwrap();
        Route {
            from: tip("main"),
            onto: tip(RELEASE),
            repository: Some("acme/kernels".into()),
            recorded: Vec::new(),
        }
    }

    fn try_choices(&self, choices: &[Choice]) -> Result<Batch> {
        Picker::new(&self.repository(), &self.route())?.diagnose(choices)
    }

    fn pick(&self, picks: &str) -> Batch {
        self.try_choices(&typed(picks)).unwrap()
    }

    fn refusal(&self, picks: &str) -> String {
        self.try_choices(&typed(picks)).unwrap_err().to_string()
    }
}

fn statuses(batch: &Batch) -> String {
    batch
        .picks
        .iter()
        .map(|pick| format!("{} {}", pick.source, pick.status))
        .join(", ")
}

fn names<'a>(commits: impl IntoIterator<Item = &'a CommitRef>) -> String {
    commits.into_iter().join(" ")
}

/// A file of thirty lines, some of which are given.
fn lines(given: &[(usize, &str)]) -> String {
    let line = |at| {
        given
            .iter()
            .find(|(line, _)| *line == at)
            .map_or(format!("line {at}"), |(_, text)| (*text).into())
    };
    (0..30).map(|at| line(at) + "\n").collect()
}
