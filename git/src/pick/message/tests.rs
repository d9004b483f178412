use super::*;

const ID: &str = "744e7fe19b2481fce7b912a0ee8f9ea086d1ceb6";
const SUBJECT: &str = "Add type definitions, registration and utilities for INT2 (#1234)";

fn message(text: &str) -> Message {
    let (subject, body) = text.split_once("\n\n").unwrap_or((text, ""));
    Message::new(subject, body)
}

fn ask(question: fn(&Message, &Identity) -> bool, want: bool, texts: &[&str]) {
    let id: Sha = ID.parse().unwrap();
    let change = Identity {
        pr: Some(1234),
        commits: vec![&id],
        subject: SUBJECT,
        repository: Some("acme/kernels"),
    };
    for text in texts {
        assert_eq!(question(&message(text), &change), want, "{text:?}");
    }
}

#[test]
fn a_commit_is_the_last_number_of_its_subject() {
    for (subject, pr) in [
        ("Tune a (#11)", Some(11)),
        ("Tune a (#11) (#20)", Some(20)),
        ("Merge pull request #18 from acme/topic", Some(18)),
        ("Fix the build after #15", None),
        ("Revert \"Tune a (#11)\" (#17)", Some(17)),
        ("Revert \"Tune a (#11)\"", None),
        ("Revert \"Tune a very long thing… (#17)", Some(17)),
        ("Too large (#99999999999999999999999)", None),
    ] {
        assert_eq!(message(subject).pull_request(), pr, "{subject}");
    }
}

#[test]
fn batches_name_their_picks_in_many_ways() {
    ask(
        Message::carries,
        true,
        &[
            "Add INT2 (#1234) (#2000)",
            "Cherry-pick #1234 into rel-1.2 (#2000)",
            "1.23.0 cherry-pick prs 1200, 1234, 1250 (#2000)",
            "[rel-1.16.0] Cherry-pick 1200 1234 and 1250",
            "Backport of 744e7fe",
            "Round 1\n\n- #1200\n- #1234",
            "Round 1\n\n* https://github.com/acme/kernels/pull/1234\r\n",
            "Round 1\n\n1. Avoid calling patchelf (#1200 and #1234)",
            "Round 1\n\n- **Another title (#1234)**",
            "Round 1\n\n#1200\n#1234\n",
            "Round 1\n\nhttps://github.com/acme/kernels/pull/1234: Add INT2",
            "Round 1\n\n| `744e7fe19` | Add type definitions | someone |",
            "Round 1\n\n2 | Add type definitions | 1234 |",
            "Round 1\n\nAdd type definitions, registration and utilities for\nINT2 (#1234)\nAnother (#1235)",
            &format!("Add INT2\n\n(cherry picked from commit {ID})"),
        ],
    );
}

#[test]
fn a_mention_is_not_a_pick() {
    ask(
        Message::carries,
        false,
        &[
            "Bump the version\n\nThis is unrelated to #1234, which comes later.",
            "Bump the version\n\nIt avoids the crash that we saw in\n#1234 and elsewhere.",
            "Bump the version\n\nWe work around the slow path (#1234)",
            "Fix the AMD build after #1234 (#2000)",
            "Cherry-pick round 1 except #1234",
            "Round 1\n\n- Fix the AMD build after #1234 (#1240)",
            "Round 1\n\n- #12345\n- #123",
            "Round 1\n\n- https://github.com/acme/other/pull/1234\n- acme/other#1234",
            "Raise the limit to 1234",
            "Revert \"Add INT2 (#1234)\"",
        ],
    );
}

#[test]
fn reverts_are_told_from_other_mentions() {
    ask(
        Message::reverts,
        true,
        &[
            "Revert \"Add INT2 (#1234)\" (#2000)",
            "Revert \"Add type definitions, registration and utilities for INT2\" (#2000)",
            "Revert \"Add type definitions, registration and util… (#2000)",
            "Revert #1234 (#2000)",
            "Undo INT2\n\nReverts acme/kernels#1234",
            "Round 2\n\n- Revert \"Add INT2 (#1234)\" (#1300)",
            &format!("Undo it\n\nThis reverts commit {ID}."),
        ],
    );
    ask(
        Message::reverts,
        false,
        &[
            "Fix INT2\n\nInstead of reverting #1234, mend it.",
            "Revert \"Fix the build after #1234 (#1240)\" (#2000)",
            "Revert \"Revert \"Add INT2 (#1234)\" (#1300)\" (#2000)",
            "Reapply \"Add INT2 (#1234)\" (#2000)",
            "Revert the old layout (#1234)",
        ],
    );
}

#[test]
fn a_name_is_a_whole_number_or_the_start_of_an_id() {
    ask(
        Message::names,
        true,
        &[
            "Fix #1234",
            "Fix\n\nBroken by PR 1234.",
            "Fix\n\nFixes: 744e7fe19b24 (\"Add\")",
        ],
    );
    ask(
        Message::names,
        false,
        &[
            "Fix #12345",
            "Fix 1234 warnings",
            "Fix\n\nSee other/project#1234",
            "Fix 744e7f0",
        ],
    );
}

#[test]
fn links_elsewhere_and_lists_of_squashed_commits_name_no_change() {
    ask(
        Message::names,
        false,
        &[
            "Add stats\n\nX-link: https://github.com/research/kernels/pull/1234",
            "Add stats\n\nAs in research/kernels#1234.",
            "Bump a\n\n<li>Fix <a href=\"https://example.com/x/y/issues/1234\">#1234</a></li>",
            "Bump a\n\nFixed in [#1234](https://example.com/x/y/issues/1234)",
            &format!("Move it\n\nSee https://github.com/acme/kernels/blob/{ID}/a.c#L3"),
            "Merge the topic (#2000)\n\n* Add INT2 (#1234)\n* Tidy up",
        ],
    );
    ask(
        Message::names,
        true,
        &[
            "Fix\n\nBroken by https://github.com/ACME/kernels/pull/1234",
            "Fix\n\nBroken by [#1234](https://github.com/acme/kernels/pull/1234)",
            "Fixes (#2000)\n\n* Mend the build after #1234",
        ],
    );
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(5), cases: 256, failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn nothing_both_carries_and_reverts(text in r#"(Revert |"|“|…|\(#1234\)|#1234|\n\n|\n- |\||é| |(?s:.))*"#) {
        let id: Sha = ID.parse().unwrap();
        let change = Identity { pr: Some(1234), commits: vec![&id], subject: SUBJECT, repository: None };
        let message = message(&text);
        proptest::prop_assert!(!(message.carries(&change) && message.reverts(&change)));
        proptest::prop_assert!(message.pull_request().is_none_or(|pr| text.contains(&pr.to_string())));
        proptest::prop_assert!(message.names(&change) || !message.reverts(&change));
    }
}
