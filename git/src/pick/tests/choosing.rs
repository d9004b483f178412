use super::*;

#[test]
fn picks_go_in_merge_order_once_each_and_give_what_git_gives() {
    let project = history();
    let batch = project.pick(&format!(
        "13 https://github.com/acme/kernels/pull/11 {}",
        project.sha("main~1")
    ));
    assert_eq!(statuses(&batch), "#11 applied, #13 applied");

    let show = |tip: &str| project.git(&["log", "-2", "--format=%T %an %at %B", tip]);
    project.on(RELEASE, || {
        project.git(&["cherry-pick", "-x", "main~3", "main~1"])
    });
    assert_eq!(show(batch.commit.unwrap().as_str()), show(RELEASE));
}

#[test]
fn the_same_batch_gives_the_same_commit() {
    let project = history();
    assert_eq!(project.pick("11 12").commit, project.pick("12 11").commit);
}

fn topic(project: &Project) -> Sha {
    project.git(&["branch", "topic", RELEASE]);
    project.on("topic", || {
        project.say("Start on c", &[("c.c", "c2\n")]);
        project.say("Finish c", &[("c.c", "c3\n"), ("e.c", "e1\n")])
    })
}

fn files_added(project: &Project, batch: &Batch) -> String {
    project.git(&[
        "diff",
        "--name-only",
        RELEASE,
        batch.tree.as_ref().unwrap().as_str(),
    ])
}

#[test]
fn a_merge_commit_is_the_whole_pull_request() {
    let project = history();
    topic(&project);
    project.git(&[
        "merge",
        "-q",
        "--no-ff",
        "topic",
        "-m",
        "Merge pull request #18 from acme/topic\n\nRework c",
    ]);
    let batch = project.pick("18");
    assert_eq!(
        (
            files_added(&project, &batch).as_str(),
            batch.picks[0].source.title()
        ),
        ("c.c\ne.c", "Rework c")
    );
}

#[test]
fn a_rebase_merge_is_the_whole_pull_request() {
    let project = history();
    let head = topic(&project);
    project.git(&["cherry-pick", "topic~1", "topic"]);
    let merge_commit = project.sha("main");
    project.say("Later (#19)", &[("z.c", "z\n")]);
    assert!(project.refusal("18").contains("merged by rebasing"));

    let pull = MergedPull {
        number: 18,
        title: "Rework c".into(),
        merge_commit,
        head: Some(head.clone()),
        commits: 2,
    };
    let told = project.try_choices(&[Choice::Merged(pull)]).unwrap();
    assert_eq!(
        (
            statuses(&told).as_str(),
            files_added(&project, &told).as_str()
        ),
        ("#18 applied", "c.c\ne.c")
    );
    assert_eq!(
        project.git(&[
            "log",
            "-2",
            "--format=%s",
            told.commit.as_ref().unwrap().as_str()
        ]),
        "Finish c\nStart on c"
    );

    project.git(&["update-ref", "refs/pull/18/head", head.as_str()]);
    assert_eq!(project.pick("18").commit, told.commit);
}

#[test]
fn a_squash_of_several_commits_takes_nothing_from_its_neighbours() {
    let project = history();
    let head = topic(&project);
    project.git(&["merge", "-q", "--squash", "topic"]);
    let merge_commit = project.say("Finish c", &[]);
    let pull = MergedPull {
        number: 18,
        title: "Finish c".into(),
        merge_commit,
        head: Some(head),
        commits: 2,
    };
    assert_eq!(
        files_added(
            &project,
            &project.try_choices(&[Choice::Merged(pull)]).unwrap()
        ),
        "c.c\ne.c"
    );
}

#[test]
fn a_fork_finds_the_pull_requests_that_it_merged_from_upstream() {
    let project = history();
    project.git(&["branch", "upstream", RELEASE]);
    project.on("upstream", || {
        project.say("Speed up c (#900)", &[("c.c", "c2\n")])
    });
    project.git(&[
        "merge",
        "-q",
        "--no-ff",
        "upstream",
        "-m",
        "Merge pull request #15 from acme/sync",
    ]);
    assert_eq!(
        statuses(&project.pick("900 11")),
        "#11 applied, #900 applied"
    );
}

#[test]
fn what_cannot_be_picked_is_refused_with_its_cause() {
    let project = history();
    project.say("Mend the build after #77", &[("d.c", "d\n")]);
    project.say("Another thing (#11)", &[("e.c", "e\n")]);
    let unmerged = project.branch("draft", &[("f.c", "f\n")]);
    project.git(&["update-ref", "refs/pull/30/head", unmerged.as_str()]);
    for (picks, cause) in [
        ("77", "no commit on main is pull request #77"),
        ("11", "#11 is ambiguous"),
        ("30", "#30 is not merged into main"),
        ("draft", "draft is not merged into main"),
        ("0123abc", "there is no commit"),
        (
            "https://github.com/acme/other/pull/12",
            "another repository",
        ),
        ("", "nothing to pick"),
        (&"12 ".repeat(MAX_PICKS + 1), "at most 500 picks"),
    ] {
        let refusal = project.refusal(picks);
        assert!(refusal.contains(cause), "{picks}: {refusal}");
    }
    assert!(matches!(
        project.repository().tip("rel-9"),
        Err(PickError::NoBranch(_))
    ));
}

#[test]
fn a_shallow_clone_is_refused_even_when_it_lacks_the_branch() {
    let project = history();
    project.git(&[
        "clone",
        "-q",
        "--depth=1",
        &format!("file://{}", project.path().display()),
        "../shallow",
    ]);
    let shallow = Repository::discover(project.path().join("../shallow")).unwrap();
    assert!(matches!(shallow.tip(RELEASE), Err(PickError::Shallow)));
    assert!(matches!(
        Picker::new(&shallow, &project.route()).err(),
        Some(PickError::Shallow)
    ));
}
