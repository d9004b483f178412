//! Reverts on either branch, relands, and backports that differ from their originals.

use super::*;

const ADDED: &str = "int added_function(void) { return 1; }";

impl Project {
    fn with_picker<T>(&self, work: impl FnOnce(&Picker) -> T) -> T {
        work(&Picker::new(&self.repository(), &self.route()).unwrap())
    }

    fn cherry_pick(&self, commit: &Sha) {
        self.on(RELEASE, || {
            self.git(&["cherry-pick", "-x", commit.as_str()])
        });
    }

    fn followed_up(&self) -> Vec<String> {
        let carried = self.with_picker(|picker| picker.followed_up());
        let each = carried.iter().flat_map(|pick| {
            let later = pick.follow_ups.iter();
            later.map(|later| format!("{} {} {}", pick.source, later.kind, later.source))
        });
        each.collect()
    }

    fn reverted_by(&self, pick: &str) -> String {
        names(&self.pick(pick).picks[0].reverted_by)
    }
}

/// Main has #22 and its revert #30.
fn reverted() -> (Project, Sha, Sha) {
    let project = released(&[("c.c", "c1\n")]);
    let bad = project.say("Tune c (#22)", &[("c.c", "c2\n")]);
    let message = format!("Revert \"Tune c (#22)\" (#30)\n\nThis reverts commit {bad}.");
    let undo = project.say(&message, &[("c.c", "c1\n")]);
    (project, bad, undo)
}

#[test]
fn a_pick_that_the_branch_reverted_names_the_revert_until_it_is_picked_again() {
    let (project, bad, undo) = reverted();
    project.cherry_pick(&bad);
    assert_eq!(project.reverted_by("22"), "");
    project.cherry_pick(&undo);
    assert_eq!(statuses(&project.pick("22")), "#22 applied");
    assert_eq!(project.reverted_by("22"), "#30");
    project.cherry_pick(&bad);
    assert_eq!(statuses(&project.pick("22")), "#22 already picked");
}

#[test]
fn a_revert_is_known_in_a_squashed_batch_that_gives_only_its_number() {
    let (project, ..) = reverted();
    project.on(RELEASE, || {
        project.say("Cherry-pick #22 onto rel-1.0 (#25)", &[("c.c", "c2\n")]);
        project.say("Cherry-pick #30 onto rel-1.0 (#31)", &[("c.c", "c1\n")])
    });
    assert_eq!(project.reverted_by("22"), "#30");
    assert_eq!(project.followed_up(), [""; 0]);
}

#[test]
fn a_reland_is_carried_only_by_a_commit_that_gives_its_id() {
    let (project, first, _) = reverted();
    let second = project.say("Tune c (#22)", &[("c.c", "c4\n")]);
    project.cherry_pick(&first);
    assert_eq!(statuses(&project.pick(second.as_str())), "#22 conflict");
    assert_eq!(project.followed_up()[0], "#22 revert #30");

    let message = format!("Tune c (#22)\n\n(cherry picked from commit {second})");
    project.on(RELEASE, || project.say(&message, &[("c.c", "c5\n")]));
    let batch = project.pick(second.as_str());
    assert_eq!(statuses(&batch), "#22 already picked");
    assert_eq!(project.followed_up(), [""; 0]);
    assert_eq!(batch.picks[0].spec(), second.as_str()[..12]);
}

/// Main adds two functions near the top of a file. The branch's backport has `theirs` near the end.
fn backported(theirs: &str) -> Project {
    let project = released(&[("k.c", &lines(&[]))]);
    let ours = format!("line 5\n{ADDED}\nint other_function(void);");
    let commit = project.say("Add functions (#12)", &[("k.c", &lines(&[(5, &ours)]))]);
    let message = format!("Add functions (#12)\n\n(cherry picked from commit {commit})");
    let file = lines(&[(25, &format!("line 25\n{theirs}"))]);
    project.on(RELEASE, || project.say(&message, &[("k.c", &file)]));
    project
}

#[test]
fn a_hunk_that_a_backport_put_elsewhere_is_not_applied_twice() {
    let project = backported(&format!("  {ADDED}\nint other_function(void);"));
    assert_eq!(statuses(&project.pick("12")), "#12 already picked");

    let taken_back = project.with_picker(|picker| picker.take_back(&typed("12")).unwrap());
    assert_eq!(
        taken_back.tree,
        Some(project.repository().tree(&project.sha("main~1")).unwrap())
    );

    project.on(RELEASE, || project.say("Tidy up", &[("k.c", &lines(&[]))]));
    assert_eq!(statuses(&project.pick("12")), "#12 applied");
}

#[test]
fn a_backport_that_has_some_of_the_lines_elsewhere_stops_for_a_person() {
    let batch = backported(ADDED).pick("12");
    assert_eq!(statuses(&batch), "#12 conflict");
    assert!(batch.picks[0].why.contains("would repeat"), "{batch:?}");
}

#[test]
fn a_carried_pick_is_followed_up_until_the_branch_or_the_source_settles_it() {
    let (project, bad, undo) = reverted();
    assert_eq!(project.followed_up(), [""; 0]);
    project.cherry_pick(&bad);
    let fix = project.say("Mend the build after #22 (#31)", &[("d.c", "d1\n")]);
    assert_eq!(project.followed_up(), ["#22 revert #30", "#22 fix #31"]);
    project.cherry_pick(&fix);
    assert_eq!(project.followed_up(), ["#22 revert #30"]);

    project.say(
        &format!("Bring it back (#32)\n\nThis reverts commit {undo}."),
        &[("c.c", "c2\n")],
    );
    assert_eq!(project.followed_up(), [""; 0]);
}

#[test]
fn picks_are_taken_back_newest_first_out_of_a_squashed_batch() {
    let project = history();
    let files = [("a.c", "a3\n"), ("new.c", "n1\n")];
    project.on(RELEASE, || {
        project.say("Round 1 (#20)\n\n- #11\n- #12\n- #13", &files)
    });
    let take_back = |picks| project.with_picker(|picker| picker.take_back(&typed(picks)));
    assert_eq!(statuses(&take_back("11").unwrap()), "#11 conflict");
    let refusal = take_back("14").unwrap_err().to_string();
    assert!(refusal.contains("does not have #14"), "{refusal}");

    let batch = take_back("11 13").unwrap();
    assert_eq!(statuses(&batch), "#13 applied, #11 applied");
    project.git(&["branch", "-f", RELEASE, batch.commit.unwrap().as_str()]);
    let again = project.pick("11 12 13");
    assert_eq!(
        statuses(&again),
        "#11 applied, #12 already picked, #13 applied"
    );
    assert!(again.picks[0].reverted_by.is_some());
}

#[test]
fn the_changes_between_two_releases_are_told_apart_by_where_they_came_from() {
    let project = history();
    project.cherry_pick(&project.sha("main~3"));
    project.cherry_pick(&project.sha("main~2"));
    let first = project.route();
    project.on(RELEASE, || {
        project.git(&["revert", "--no-edit", "HEAD"]);
        project.say("Round 2 (#21)\n\n- #13", &[("a.c", "a3\n")]);
        project.say("Bump the version (#22)", &[("VERSION", "2")])
    });
    let since_first = |route: &Route| {
        let repository = project.repository();
        let [new, old] = [route, &first].map(|route| Picker::new(&repository, route).unwrap());
        new.changes_since(&old).unwrap()
    };
    let patch = since_first(&project.route());
    assert_eq!([&patch.picks, &patch.lost].map(names), ["#13", "#12"]);
    assert_eq!((patch.own.len(), patch.own[1].pr), (2, Some(22)));

    project.git(&["branch", "-f", RELEASE, "main"]);
    let next = since_first(&project.route());
    assert_eq!([&next.inherited, &next.lost].map(names), ["#13 #14", ""]);
}
