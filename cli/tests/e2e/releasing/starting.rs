//! Runs of tags, commits and schedules, and their inputs.

use super::*;

async fn started() -> Weft {
    let say = r#"echo "$WEFT_EVENT|$WEFT_BRANCH|$WEFT_TAG|$WEFT_INPUT_CHANNEL" >> $OUT/seen"#;
    let triggers = json!({
        "push": false,
        "schedule": [{"name": "nightly", "cron": "0 3 29 2 *"}],
        "tag": {"names": ["v*"]},
        "manual": {"inputs": {"channel": {"default": "beta", "options": ["beta", "rc"]}}},
    });
    let jobs = json!({"say": {"run": say}, "publish": {"deploy": true, "when": {"events": ["tag"]}, "run": "true"}});
    let whole = pipeline(json!({"triggers": triggers, "jobs": jobs}));
    let weft = story(&whole, Access::Token).start().await;
    weft.worker("box", "").await;
    caught_up(&weft).await;
    weft
}

fn tip(weft: &Weft) -> Sha {
    weft.repo.tip("main").unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_tag_runs_once_with_its_event_or_without_and_an_import_of_many_does_not() {
    let weft = started().await;
    for name in ["nightly-1", "v1", "v1"] {
        weft.repo.tag(name, "main").await.unwrap();
    }
    let run = weft
        .finished(run_of(&weft, RunEvent::Tag, &tip(&weft)).await)
        .await;
    assert_eq!(
        (run.head.tag.as_deref(), planned(&run)),
        (Some("v1"), vec!["publish", "say"])
    );

    weft.github.faults(|faults| faults.drop_deliveries = true);
    weft.commit("main", &[("a", "")]).await;
    weft.repo.tag("v2", "main").await.unwrap();
    reconciled(&weft).await;
    weft.finished(run_of(&weft, RunEvent::Tag, &tip(&weft)).await)
        .await;
    for number in 0..11 {
        weft.repo
            .tag(&format!("v0.{number}"), "main~")
            .await
            .unwrap();
    }
    reconciled(&weft).await;
    reconciled(&weft).await;
    assert_eq!(weft.runs().await.len(), 2);
    assert_eq!(weft.marks("seen"), ["tag||v1|beta", "tag||v2|beta"]);
}

#[tokio::test]
async fn a_person_runs_a_tag_a_commit_or_a_schedule_and_none_of_them_speaks_for_a_branch() {
    let weft = started().await;
    let old = tip(&weft);
    weft.github.faults(|faults| faults.drop_deliveries = true);
    weft.repo.tag("v1", "main").await.unwrap();
    weft.repo.tag("other", "main").await.unwrap();
    weft.commit("main", &[("a", "")]).await;
    for name in [
        "v1",
        "other",
        &old.as_str()[..8],
        "nightly",
        "--schedule nightly",
        "main --input channel=rc",
    ] {
        weft.cli(&format!("run {name}")).await.expect_code(0);
    }
    let expected = [
        "tag||v1|beta",
        "manual||other|beta",
        "manual|||beta",
        "schedule|main||beta",
        "schedule|main||beta",
        "manual|main||rc",
    ];
    assert_eq!(weft.marks("seen"), expected);
    let runs = weft.runs().await;
    assert_eq!(runs[3].commit, old);
    assert_eq!(
        weft.client.run(runs[0].id).await.unwrap().inputs["channel"],
        "rc"
    );
    let branches = weft
        .http()
        .get(format!("{}/api/v1/repos/{REPO}/health", weft.url));
    let branches = branches.bearer_auth(weft.token(weft_protocol::Role::Viewer).await);
    let branches: Vec<Value> = branches.send().await.unwrap().json().await.unwrap();
    assert_eq!(
        Vec::from_iter(branches.iter().map(|it| &it["branch"])),
        ["main"]
    );
}

#[tokio::test]
async fn a_wrong_name_or_input_starts_nothing_and_nor_does_a_forks_commit() {
    let weft = started().await;
    let head = open_from_fork(&weft, &[("a", "")]).await.head();
    caught_up(&weft).await;
    for (arguments, phrase) in [
        ("main --input chanel=rc", "did you mean `channel`"),
        ("main --input channel=stable", "beta"),
        ("main --input channel", "NAME=VALUE"),
        ("--schedule weekly", "use nightly"),
        ("v9", "no such tag, schedule or commit"),
        (&head, "is on no branch or tag"),
    ] {
        weft.cli(&format!("run {arguments}"))
            .await
            .expect_code(2)
            .expect_text(phrase);
    }
    assert_eq!(weft.runs().await.len(), 1);
}

#[tokio::test]
async fn missed_tags_run_in_order_and_a_moved_tag_takes_its_run_back() {
    let publish = json!({"deploy": true, "when": {"events": ["tag"]}, "run": "true"});
    let whole = json!({"triggers": {"push": false, "tag": true}, "jobs": {"publish": publish}});
    let weft = story(&pipeline(whole), Access::Token).start().await;
    caught_up(&weft).await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    for name in ["v1.10", "v1.9"] {
        weft.repo.tag(name, "main").await.unwrap();
    }
    weft.clock.advance(180 * MINUTE);
    until("both runs", async || weft.runs().await.len() == 2).await;
    weft.github.faults(|faults| faults.drop_deliveries = false);
    weft.commit("main", &[("fix", "")]).await;
    weft.repo.tag("v1.10", "main").await.unwrap();
    run_of(&weft, RunEvent::Tag, &tip(&weft)).await;
    let runs = weft.runs().await;
    let runs = Vec::from_iter(runs.iter().rev().map(|run| (run.shown_name(), run.status)));
    assert_eq!(
        runs,
        [
            ("v1.9", RunStatus::Running),
            ("v1.10", RunStatus::Cancelled),
            ("v1.10", RunStatus::Running)
        ]
    );
}

#[tokio::test]
async fn a_slow_comparison_does_not_set_back_a_tag_that_has_moved_since() {
    let publish = json!({"deploy": true, "when": {"events": ["tag"]}, "run": "true"});
    let whole = json!({"triggers": {"push": false, "tag": true}, "jobs": {"publish": publish}});
    let weft = story(&pipeline(whole), Access::Token).start().await;
    caught_up(&weft).await;
    weft.github.faults(|faults| faults.drop_deliveries = true);
    weft.repo.tag("v1", "main").await.unwrap();

    // This holds a comparison after it has read the tags, and before it follows any.
    let stall = "create function stall() returns trigger language plpgsql
                     as 'begin perform pg_advisory_xact_lock_shared(7); return null; end';
                 create trigger stall before update of tags_known on repos
                     when (current_query() like '%tags_known = true%') execute function stall();
                 select pg_advisory_lock(7)";
    let mut database = weft.database.connect().await;
    sqlx::raw_sql(stall).execute(&mut database).await.unwrap();
    weft.clock.advance(180 * MINUTE);
    let waiting = "select exists (select from pg_stat_activity where datname = current_database()
                       and wait_event = 'advisory' and query like '%tags_known%')";
    until("the comparison to wait", async || {
        sqlx::query_scalar::<_, bool>(waiting)
            .fetch_one(&mut database)
            .await
            .unwrap()
    })
    .await;

    weft.github.faults(|faults| faults.drop_deliveries = false);
    let fix = weft.commit("main", &[("fix", "")]).await;
    weft.repo.tag("v1", "main").await.unwrap();
    let run = run_of(&weft, RunEvent::Tag, &fix).await;
    drop(database);
    weft.settle().await;

    let runs = weft.runs().await;
    assert_eq!(Vec::from_iter(runs.iter().map(|it| it.id)), [run]);
    assert_ne!(runs[0].status, RunStatus::Cancelled);
    let recorded: String = sqlx::query_scalar("select commit from tags where name = 'v1'")
        .fetch_one(&mut weft.database.connect().await)
        .await
        .unwrap();
    assert_eq!(recorded, fix.as_str());
}
