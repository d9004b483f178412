use super::*;

fn with_identity() -> Project {
    let project = history();
    project.git(&["config", "user.name", "Test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project
}

fn check_out(project: &Project, name: &str, picks: &str) -> Result<Option<Sha>> {
    project.repository().check_out(name, &project.pick(picks))
}

fn validate(project: &Project, picks: &str) -> Result<Batch> {
    let (repository, route) = (project.repository(), project.route());
    Picker::new(&repository, &route)?.diagnose_head(&typed(picks), &repository.tip("mine")?)
}

fn steps(batch: &Batch) -> String {
    names(batch.steps.iter().map(|step| &step.adds))
}

#[test]
fn a_checkout_stops_at_the_conflict_and_git_carries_on() {
    let project = with_identity();
    project.say("Tune c (#15)", &[("c.c", "c2\n")]);
    assert_eq!(
        check_out(&project, "mine", "11 14 15").unwrap(),
        Some(project.sha("main~1"))
    );
    assert_eq!(
        project.git(&["diff", "--name-only", "--diff-filter=U"]),
        "new.c"
    );
    project.git(&["rm", "-q", "new.c"]);
    project.git(&["-c", "core.editor=true", "cherry-pick", "--continue"]);

    let batch = validate(&project, "11 14 15").unwrap();
    assert_eq!(statuses(&batch), "#11 applied, #14 resolved, #15 applied");
    assert_eq!(
        (batch.commit.clone(), steps(&batch).as_str()),
        (Some(project.sha("mine")), "#11 #14 #15")
    );
    assert!(batch.beyond.unwrap().is_empty());

    project.say("Bump the version (#99)", &[("VERSION", "2\n")]);
    let beyond = validate(&project, "11 14 15").unwrap().beyond.unwrap();
    assert_eq!(
        (names(&beyond.commits).as_str(), beyond.files),
        ("#99", vec!["VERSION".to_owned()])
    );
    assert!(
        matches!(validate(&project, "11 13"), Err(PickError::NotInHead { pick, .. }) if pick == "#13")
    );
}

#[test]
fn another_edit_of_a_picks_lines_is_not_shown_as_that_pick_applied() {
    let project = history();
    project.git(&["branch", "mine", RELEASE]);
    project.on("mine", || {
        project.say("Tune it my way", &[("a.c", "mine\n")])
    });
    let batch = validate(&project, "11").unwrap();
    assert_eq!(statuses(&batch), "#11 resolved");
    assert_eq!(batch.beyond.unwrap().files, ["a.c"]);
}

#[test]
fn committed_conflict_markers_are_not_a_resolution() {
    let project = with_identity();
    check_out(&project, "mine", "13").unwrap();
    project.git(&["commit", "-q", "--all", "--no-edit"]);
    assert!(
        matches!(validate(&project, "13"), Err(PickError::Markers { file, .. }) if file == "a.c")
    );
}

#[test]
fn a_checkout_that_cannot_start_changes_nothing() {
    let project = with_identity();
    let state = || {
        (
            project.git(&["for-each-ref"]),
            project.git(&["status", "--short", "--branch"]),
        )
    };
    let refused = |name, cause| {
        let before = state();
        let refusal = check_out(&project, name, "11 12").unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(state(), before);
    };
    refused("main", "already exists");
    refused("a b", "not a valid name");
    project.git(&["checkout", "-q", RELEASE]);
    project.write("new.c", "my notes\n");
    refused("mine", "untracked");
    project.write("a.c", "edited\n");
    refused("mine", "uncommitted changes");
}

#[test]
fn a_squashed_pull_request_is_split_into_its_picks() {
    let project = history();
    project.git(&["branch", "mine", RELEASE]);
    project.on("mine", || {
        project.say("Round 1", &[("a.c", "a2\n"), ("new.c", "n1\n")])
    });
    project.on(RELEASE, || project.say("Move on", &[("VERSION", "2\n")]));
    let (repository, route) = (project.repository(), project.route());
    let (head, picker) = (
        repository.tip("mine").unwrap(),
        Picker::new(&repository, &route).unwrap(),
    );
    let batch = picker
        .diagnose_pull(&head, "Round 1", "- #11\n- #12\n- #13")
        .unwrap();
    assert_eq!(
        (statuses(&batch).as_str(), steps(&batch).as_str()),
        ("#11 applied, #12 applied", "#11 #12")
    );
    assert_eq!(repository.tree(&batch.steps[1].commit).ok(), batch.tree);
}
