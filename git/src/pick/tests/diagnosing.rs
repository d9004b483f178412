use super::*;

fn lacking(project: &Project, picks: &str) -> String {
    names(&project.pick(picks).picks.last().unwrap().prerequisites)
}

#[test]
fn a_conflict_names_its_files_and_the_rest_are_still_tried() {
    let batch = history().pick("12 13 14");
    assert_eq!(statuses(&batch), "#12 applied, #13 conflict, #14 applied");
    assert_eq!(
        (batch.tree, &batch.picks[1].conflicts),
        (None, &vec!["a.c".to_owned()])
    );
    assert_eq!(batch.picks[1].why, "it applies after #11");
}

#[test]
fn only_the_commits_that_a_pick_rests_on_are_prerequisites() {
    let project = released(&[("k.c", &lines(&[]))]);
    project.say("One (#1)", &[("k.c", &lines(&[(5, "x1")]))]);
    project.say(
        "Elsewhere (#2)",
        &[("k.c", &lines(&[(5, "x1"), (25, "y")]))],
    );
    project.say("Two (#3)", &[("k.c", &lines(&[(5, "x2"), (25, "y")]))]);
    project.say("Wrong (#4)", &[("k.c", &lines(&[(5, "oops"), (25, "y")]))]);
    project.say(
        "Revert \"Wrong (#4)\" (#5)",
        &[("k.c", &lines(&[(5, "x2"), (25, "y")]))],
    );
    project.say("Three (#6)", &[("k.c", &lines(&[(5, "x3"), (25, "y")]))]);
    assert_eq!(lacking(&project, "6"), "#3 #1");
    assert_eq!(
        lacking(&project, "3 6"),
        "#1",
        "a listed pick is not suggested again"
    );
}

#[test]
fn what_a_prerequisite_needs_in_another_file_comes_after_it() {
    let project = history();
    project.say("Both (#15)", &[("a.c", "a4\n"), ("c.c", "c2\n")]);
    project.say("Tune c (#16)", &[("c.c", "c3\n")]);
    assert_eq!(lacking(&project, "16"), "#15 #13 #11");
    assert_eq!(
        statuses(&project.pick("11 13 15 16")),
        "#11 applied, #13 applied, #15 applied, #16 applied"
    );

    project.on(RELEASE, || project.say("Pin a", &[("a.c", "pinned\n")]));
    assert_eq!(
        project.pick("16").picks[0].why,
        "it applies after #15; first resolve #15, which has a conflict of its own in a.c"
    );
}

#[test]
fn a_prerequisite_is_found_across_a_rename_and_in_a_binary_file() {
    let project = released(&[("old.c", &lines(&[])), ("w.bin", "\0one")]);
    project.say("Edit (#1)", &[("old.c", &lines(&[(5, "x1")]))]);
    project.git(&["mv", "old.c", "new.c"]);
    project.say("Move (#2)", &[("w.bin", "\0two")]);
    project.say("Edit again (#3)", &[("new.c", &lines(&[(5, "x2")]))]);
    project.say("Retrain (#4)", &[("w.bin", "\0three")]);
    assert_eq!(lacking(&project, "3"), "#1");
    assert_eq!(lacking(&project, "4"), "#2");
}

#[test]
fn a_conflict_with_the_branchs_own_change_has_no_prerequisite() {
    let project = history();
    project.on(RELEASE, || {
        project.say(
            "Pin a\n\nThis avoids the need for #13.",
            &[("a.c", "pinned\n")],
        )
    });
    let pick = &project.pick("13").picks[0];
    assert_eq!(
        (pick.status, pick.prerequisites.len()),
        (PickStatus::Conflict, 0)
    );
    assert!(
        pick.why.contains("rel-1.0 has its own change there") && pick.why.contains("Pin a"),
        "{}",
        pick.why
    );
}

#[test]
fn a_pick_in_a_squashed_batch_is_there_until_the_batch_is_reverted() {
    let project = history();
    project.on(RELEASE, || {
        project.say("Round 1 (#20)\n\n- #11\n- #13", &[("a.c", "a3\n")])
    });
    assert_eq!(
        statuses(&project.pick("11 13")),
        "#11 already picked, #13 already picked"
    );

    project.on(RELEASE, || project.git(&["revert", "--no-edit", "HEAD"]));
    assert_eq!(statuses(&project.pick("11")), "#11 applied");
    assert_eq!(statuses(&project.pick("13")), "#13 conflict");
    assert_eq!(lacking(&project, "13"), "#11");

    project.on(RELEASE, || project.git(&["revert", "--no-edit", "HEAD"]));
    assert_eq!(statuses(&project.pick("11")), "#11 already picked");
}

#[test]
fn a_pick_without_a_word_about_it_is_known_by_its_author_or_by_a_record() {
    let project = history();
    let plain = project.say("Tune c", &[("c.c", "c2\n")]);
    let batch = project.on(RELEASE, || {
        project.git(&["cherry-pick", plain.as_str()]);
        project.say("Some fixes", &[("c.c", "c9\n"), ("a.c", "a3\n")])
    });
    assert_eq!(
        project.pick(plain.as_str()).picks[0].status,
        PickStatus::AlreadyPicked
    );

    assert_eq!(statuses(&project.pick("11")), "#11 conflict");
    let route = Route {
        recorded: vec![Recorded {
            source: project.sha("main~4"),
            carrier: batch,
        }],
        ..project.route()
    };
    let batch = Picker::new(&project.repository(), &route)
        .unwrap()
        .diagnose(&typed("11"))
        .unwrap();
    assert_eq!(statuses(&batch), "#11 already picked");
}

#[test]
fn a_pick_that_a_batch_lists_but_does_not_hold_is_still_outstanding() {
    let project = history();
    project.on(RELEASE, || {
        project.say("Round 1 (#20)\n\n- #11\n- #12", &[("a.c", "a2\n")])
    });
    let (repository, route) = (project.repository(), project.route());
    let standing = Picker::new(&repository, &route)
        .unwrap()
        .standing(&typed("11 12 14"))
        .unwrap();
    let standing = Vec::from_iter(standing.into_iter().map(|pick| pick.unwrap().status));
    assert_eq!(
        standing,
        [
            PickStatus::AlreadyPicked,
            PickStatus::Applied,
            PickStatus::Conflict
        ]
    );
}

#[test]
fn what_was_merged_before_the_branch_was_cut_is_already_there() {
    let project = history();
    project.git(&["branch", "-f", RELEASE, "main~1"]);
    assert_eq!(
        statuses(&project.pick("14 13 11")),
        "#11 already picked, #13 already picked, #14 applied"
    );
}

#[test]
fn later_fixes_and_reverts_are_pointed_out_unless_they_come_along() {
    let project = history();
    let risky = project.say("Speed up c (#15)", &[("c.c", "c2\n")]);
    project.say("Fix the AMD build after #15 (#16)", &[("d.c", "d1\n")]);
    project.say("Unrelated to #150 (#17)", &[]);
    project.git(&["branch", "topic"]);
    project.on("topic", || {
        project.say(
            &format!("Undo it\n\nThis reverts commit {risky}."),
            &[("c.c", "c1\n")],
        )
    });
    project.git(&[
        "merge",
        "-q",
        "--no-ff",
        "topic",
        "-m",
        "Merge pull request #18 from acme/topic",
    ]);

    let follow_ups = |picks| {
        let batch = project.pick(picks);
        Vec::from_iter(
            batch.picks[0]
                .follow_ups
                .iter()
                .map(|later| format!("{} {}", later.source, later.kind)),
        )
    };
    assert_eq!(follow_ups("15"), ["#16 fix", "#18 revert"]);
    assert_eq!(follow_ups("15 18"), ["#16 fix"]);
    project.on(RELEASE, || project.git(&["cherry-pick", "main~2"]));
    assert_eq!(follow_ups("15"), ["#18 revert"]);
}
