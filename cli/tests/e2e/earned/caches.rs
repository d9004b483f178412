//! A cached build folder hides no change, and causes no needless work.

use weft_protocol::CellStatus::{Failed, Passed};

use super::*;

const MAKEFILE: &str = "all: build/a.o build/b.o\nbuild/%.o: %.c\n\t@mkdir -p build; echo compiling $<; cc -c $< -o $@\n";
const SOURCES: [(&str, &str); 3] = [
    ("Makefile", MAKEFILE),
    ("a.c", "int a;\n"),
    ("b.c", "int b;\n"),
];

#[tokio::test]
async fn a_cache_from_another_workspace_rebuilds_what_differs_and_nothing_else() {
    let wait = r#"if [ -e slow ]; then echo > "$OUT/waiting"; until [ -e "$OUT/go" ]; do sleep 0.1; done; fi"#;
    let build = "make; git diff-files --quiet";
    let jobs = json!({"lint": {"run": wait}, "build": {"needs": "lint", "cache": ["build"], "run": build}});
    let builder = Weft::with(&pipeline(jobs, json!({})));
    let weft = SOURCES
        .iter()
        .fold(builder, |builder, (path, text)| builder.file(path, text))
        .start()
        .await;
    weft.worker("box", &format!("{PLAIN} --slots 2")).await;

    // The first workspace gets its broken source before the second builds the cache.
    let broken = weft
        .push(1, &[("a.c", "this is not C\n"), ("slow", "")])
        .await;
    until("the first lint", async || !weft.marks("waiting").is_empty()).await;
    assert!(
        weft.verdict(&weft.push(2, &[("notes.txt", "")]).await)
            .await
    );
    weft.release("go");
    assert!(!weft.verdict(&broken).await);

    assert!(
        weft.verdict(&weft.push(3, &[("notes.txt", "more")]).await)
            .await
    );
    assert_eq!(
        weft.log(&weft.latest(3).await, "build").await,
        "compiling a.c\n"
    );
    assert!(
        weft.verdict(&weft.push(4, &[("notes.txt", "yet more")]).await)
            .await
    );
    assert!(
        !weft
            .log(&weft.latest(4).await, "build")
            .await
            .contains("compiling")
    );
}

#[tokio::test]
async fn a_source_that_a_failed_build_never_reached_stays_newer() {
    let weft = start(
        json!({"build": {"cache": ["build"], "run": "make"}}),
        &SOURCES,
    )
    .await;
    assert_cell(&weft.run("main").await, "build", Passed, "");
    weft.commit("main", &[("a.c", "broken\n"), ("b.c", "broken too\n")])
        .await;
    assert_cell(&weft.run("main").await, "build", Failed, "a.c:1");
    weft.commit("main", &[("a.c", "long a;\n")]).await;
    assert_cell(&weft.run("main").await, "build", Failed, "b.c:1");
}

#[tokio::test]
async fn a_source_that_a_job_patched_or_a_need_made_counts_by_its_content() {
    let jobs = json!({
        "generate": {"run": "cp made.in b.c; touch -d 2001-01-01 b.c", "artifacts": ["b.c"]},
        "build": {"needs": "generate", "cache": ["build"], "run": "[ ! -e patch ] || echo 'int a;' > a.c; make"},
    });
    let files = [
        ("Makefile", MAKEFILE),
        ("a.c", "broken\n"),
        ("made.in", "int b;\n"),
        ("patch", ""),
    ];
    let weft = start(jobs.clone(), &files).await;
    assert_cell(&weft.run("main").await, "build", Passed, "");
    weft.commit("main", &[("made.in", "broken\n")]).await;
    assert_cell(&weft.run("main").await, "build", Failed, "b.c:1");

    let mut unpatched = jobs;
    unpatched["build"]["run"] = json!("make");
    weft.commit(
        "main",
        &[
            ("made.in", "int b;\n"),
            (".weft.yml", &pipeline(unpatched, json!({}))),
        ],
    )
    .await;
    assert_cell(&weft.run("main").await, "build", Failed, "a.c:1");
}

#[tokio::test]
async fn a_cache_that_names_another_workspace_is_not_used() {
    let makefile =
        "build/m.o: m.c\n\tmkdir -p build; cc -MD -I$(CURDIR) -c m.c -o $@\n-include build/m.d\n";
    let wait = r#"if [ -e slow ]; then echo > "$OUT/waiting"; until [ -e "$OUT/go" ]; do sleep 0.1; done; fi"#;
    let jobs = json!({"lint": {"run": wait}, "build": {"needs": "lint", "cache": ["build"], "run": "make"}});
    let builder = Weft::with(&pipeline(jobs, json!({}))).file("Makefile", makefile);
    let weft = builder
        .file("m.c", "#include <k.h>\n")
        .file("k.h", "int k;\n")
        .start()
        .await;
    weft.worker("box", &format!("{PLAIN} --slots 2")).await;

    let broken = weft
        .push(1, &[("k.h", "this is not C\n"), ("slow", "")])
        .await;
    until("the first lint", async || !weft.marks("waiting").is_empty()).await;
    assert!(
        weft.verdict(&weft.push(2, &[("notes.txt", "")]).await)
            .await
    );
    weft.release("go");
    assert!(!weft.verdict(&broken).await);
}
