use std::fs;
use std::process::Command;

use tempfile::{NamedTempFile, TempDir};

use super::{Project, absent};
use crate::{History, HistoryStore, Result, Sha, SnapshotStore};

/// A runner's stores, and the checkout that it makes from them.
struct Runner(TempDir);

impl Runner {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Gives the number of objects that were sent as history.
    fn check_out(&self, project: &Project, history: &History, claim: &[Sha]) -> Result<u32> {
        let (git, folder) = (project.repository(), self.0.path().join("src"));
        fs::remove_dir_all(&folder).ok();
        fs::create_dir(&folder)?;
        let mut snapshots = SnapshotStore::open(&self.0.path().join("snapshots"))?;
        let (mut pack, mut bundle) = (NamedTempFile::new()?, NamedTempFile::new()?);
        git.write_snapshot(&history.commit, &[], &mut pack)?;
        snapshots.add(&history.commit, pack.path())?;
        snapshots.check_out(&history.commit, &folder)?;

        let store = HistoryStore::open(&self.0.path().join("history"))?;
        git.write_history(history, &[&store.have(), claim].concat(), &mut bundle)?;
        store.lend(&store.add(bundle.path())?, &folder)?;
        let bytes = fs::read(bundle.path())?;
        let pack = bytes.windows(6).position(|it| it == b"\n\nPACK").unwrap() + 2;
        Ok(u32::from_be_bytes(
            bytes[pack + 8..][..4].try_into().unwrap(),
        ))
    }

    /// What git printed, or `None` if it failed.
    fn git(&self, arguments: &str) -> Option<String> {
        let mut git = Command::new("git");
        let git = git.args(arguments.split(' '));
        let output = git.current_dir(self.0.path().join("src")).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        output.status.success().then_some(text)
    }
}

fn of(commit: &Sha) -> History {
    History {
        commit: commit.clone(),
        base: None,
        tag: None,
    }
}

#[test]
fn a_history_has_its_own_tags_as_they_are_now_and_only_what_is_new_is_sent() {
    let (project, runner) = (Project::with(&[("a.c", "1")]), Runner::new());
    project.git(&["tag", "-am", "One", "v1"]);
    project.git(&["tag", "a-file", "HEAD:a.c"]);
    let other = project.branch("other", &[("hidden.c", "hidden")]);
    project.git(&["tag", "-am", "Other", "elsewhere", "other"]);
    let second = project.commit(&[("a.c", "2")]);
    project.git(&["tag", "plain"]);

    let sent = |commit| {
        runner
            .check_out(&project, &of(commit), &[absent()])
            .unwrap()
    };
    assert_eq!(sent(&second), 7, "two commits, trees and files, and a tag");
    assert_eq!(runner.git("tag").unwrap(), "plain\nv1");
    assert!(runner.git("describe").unwrap().starts_with("v1-1-g"));
    assert_eq!(runner.git(&format!("cat-file -e {other}")), None);
    assert_eq!(sent(&second), 0);

    project.git(&["tag", "-d", "plain"]);
    project.git(&["tag", "-fam", "Moved", "v1"]);
    let third = project.commit(&[("a.c", "3")]);
    assert_eq!(sent(&third), 4);
    assert_eq!(runner.git("tag").unwrap(), "v1");
    assert_eq!(runner.git("rev-parse v1^{}").unwrap(), second.as_str());
    assert_eq!(runner.git("rev-list --count HEAD").unwrap(), "3");
    assert!(runner.git("fsck --full").is_some());
}

#[test]
fn a_base_that_is_no_ancestor_and_a_tag_that_has_gone_are_there() {
    let (project, runner) = (Project::with(&[("a.c", "1")]), Runner::new());
    let base = project.branch("before", &[("b.c", "")]);
    let history = History {
        base: Some(base.clone()),
        tag: Some("v2".to_owned()),
        ..of(&project.commit(&[("c.c", "")]))
    };
    runner.check_out(&project, &history, &[]).unwrap();
    let changed = runner.git(&format!("diff --no-renames --name-only {base} HEAD"));
    assert_eq!(changed.unwrap(), "b.c\nc.c");
    assert_eq!(runner.git("describe --tags").unwrap(), "v2");
}

#[test]
fn a_store_that_lacks_what_it_claims_is_found_out() {
    let project = Project::with(&[("a.c", "1")]);
    let first = project.sha("HEAD");
    let history = of(&project.commit(&[("a.c", "2")]));
    assert!(
        Runner::new()
            .check_out(&project, &history, &[first])
            .is_err()
    );
}

#[test]
fn many_packs_are_joined_and_lose_nothing() {
    let (project, runner) = (Project::with(&[]), Runner::new());
    for number in 0..42 {
        let commit = project.commit(&[("a.c", &number.to_string())]);
        runner.check_out(&project, &of(&commit), &[]).unwrap();
    }
    let packs = runner.0.path().join("history/objects/pack");
    assert!(packs.read_dir().unwrap().count() < 20);
    assert!(runner.git("fsck --full").is_some());
}
