use std::os::unix::fs::PermissionsExt;

use super::*;

fn history() -> GitRepo {
    let repo = GitRepo::new(&[("a.c", "a1\n")]);
    repo.git("config user.name Test");
    repo.git("config user.email test@example.com");
    repo.git("branch rel-1.0");
    repo.commit(&[("a.c", "a2\n")], "Tune a (#11)");
    repo.commit(&[("new.c", "n1\n")], "Add a feature (#12)");
    repo.commit(&[("new.c", "n2\n")], "Fix the feature \x1b[2J (#14)");
    repo.commit(&[("b.c", "b1\n")], "Mend the build after #11 (#15)");
    repo
}

fn state(repo: &GitRepo) -> [String; 3] {
    ["for-each-ref", "status --short --branch", "count-objects"].map(|command| repo.git(command))
}

#[tokio::test]
async fn a_dry_run_says_what_is_lacking_and_leaves_no_trace() {
    let repo = history();
    let before = state(&repo);
    let output = cli("pick 14 11 --onto rel-1.0 --dry-run")
        .dir(repo.path())
        .await
        .expect_code(1);
    let (_, text) = output.stdout.split_once('\n').unwrap();
    insta::assert_snapshot!(text, @r"
    [conflict] Of 2 picks, 1 applies, 1 conflicts.

    ✓ #11  applied         Tune a
        later fix #15 Mend the build after #11
    ✗ #14  conflict        Fix the feature �[2J
        it applies after #12
        conflict in new.c
        lacks #12 Add a feature

    To add what is lacking, #12:
      weft pick 12 11 14 --onto rel-1.0 --dry-run

    To drop what conflicts, #14:
      weft pick 11 --onto rel-1.0 --dry-run

    To resolve it by hand:
      weft pick 11 14 --onto rel-1.0 --checkout NAME
    ");
    cli("pick 12 11 14 --onto rel-1.0 --dry-run")
        .dir(repo.path())
        .await
        .expect_code(0);
    assert_eq!(state(&repo), before);
}

#[tokio::test]
async fn a_conflict_is_resolved_on_a_checked_out_branch() {
    let repo = history();
    cli("pick 11 14 15 --onto rel-1.0 --checkout mine")
        .dir(repo.path())
        .await
        .expect_code(1)
        .expect_text("stopped at #14");
    repo.git("add new.c");
    repo.git("-c core.editor=true cherry-pick --continue");
    let checked = cli("pick 11 14 15 --onto rel-1.0 --head mine --dry-run --json")
        .dir(repo.path())
        .await;
    assert_eq!(
        pick_statuses(&checked.expect_code(0).json()),
        "#11 applied, #14 resolved, #15 applied"
    );
}

#[tokio::test]
async fn bad_input_names_its_cause_and_changes_nothing() {
    let repo = history();
    let before = state(&repo);
    for (arguments, cause) in [
        (
            "99 --onto rel-1.0 --checkout mine",
            "no commit on main is pull request #99",
        ),
        (
            "11 --onto rel-9 --checkout mine",
            "there is no branch \"rel-9\"",
        ),
        ("a..b --onto rel-1.0 --dry-run", "is not a pick"),
        (
            "--label release:1.0 --onto rel-1.0 --dry-run",
            "labels are on GitHub",
        ),
    ] {
        cli(&format!("pick {arguments}"))
            .dir(repo.path())
            .await
            .expect_code(2)
            .expect_text(cause);
    }
    let old = scratch();
    std::fs::write(
        old.path().join("git"),
        "#!/bin/sh\necho git version 2.30.2\n",
    )
    .unwrap();
    std::fs::set_permissions(old.path().join("git"), PermissionsExt::from_mode(0o755)).unwrap();
    let refused = cli("pick 11 --onto rel-1.0 --dry-run")
        .dir(repo.path())
        .env("PATH", old.path())
        .await;
    refused.expect_code(2).expect_text("needs git 2.38");
    assert_eq!(state(&repo), before);
}
