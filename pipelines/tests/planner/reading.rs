//! Files as people write and save them, and what a pipeline says of branches and times.

use chrono::{DateTime, Utc};
use weft_pipelines::change::Change;
use weft_pipelines::{Context, Event, Pipeline, plan};

use crate::support::*;

const CLEAN: &str = "targets:
  nvidia: {archs: [sm_80, sm_90a], toolkits: [12.10, 13.0]}
jobs:
  build:
    only: [ampere, hopper]
    env: {NHWC: 'ON', JOBS: '010'}
    run: |
      make
      make é
";

#[test]
fn every_way_to_save_or_spell_a_file_gives_one_plan() {
    let planned = |bytes: &[u8]| {
        let pipeline = Pipeline::parse("p", bytes).unwrap_or_else(|problems| panic!("{problems}"));
        plan(
            &pipeline,
            Some(&pipeline),
            &Change::default(),
            &Context::new(Event::Manual, "main", TODAY),
        )
    };
    let texts = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        format!("---\nversion: 1\nx-anything: [{{at: all}}]\n{CLEAN}...\n"),
        CLEAN
            .replace("'ON'", "ON")
            .replace("'010'", "010")
            .replace("12.10", "'12.10'"),
        CLEAN
            .replace("nvidia", "NVIDIA")
            .replace("ampere", "Ampere")
            .replace("sm_80, sm_90a", "8.0, 9.0a"),
        CLEAN
            .replace("sm_80, sm_90a", "80-real, {name: COMPUTE_90A}")
            .replace("[ampere, hopper]", "all"),
        format!(
            "x-a: &a {{run: lost, timeout: 60m}}\nx-b: &b {{timeout: 1m}}\n{CLEAN}    <<: [*a, *b]\n"
        ),
    ];
    let utf16 = format!("\u{feff}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin1_comment = [b"# caf\xe9\n", CLEAN.as_bytes()].concat();
    let clean = planned(CLEAN.as_bytes());
    assert_eq!(clean.cells[0].id.as_str(), "build/sm_80/cuda-12.10");
    for bytes in texts
        .into_iter()
        .map(String::into_bytes)
        .chain([utf16, latin1_comment])
    {
        assert_eq!(
            planned(&bytes),
            clean,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn a_script_that_lacks_its_bar_is_pointed_out() {
    let warnings = |run: &str| warnings_of(&format!("jobs:\n  a:\n    run:{run}\n    per: run\n"));
    for run in [
        "\n      source env.sh\n      pytest",
        "\n      - name: Test\n        run:\n          source env.sh\n          pytest",
    ] {
        assert_has(warnings(run), "joins the lines of this `run`");
    }
    for run in [
        " |\n      source env.sh\n      pytest",
        " >\n      pytest\n      tests",
        " pytest\n      tests",
        "\n      pytest tests",
    ] {
        assert_eq!(warnings(run), "", "{run}");
    }
}

#[test]
fn releases_have_default_branches_and_labels() {
    let pipeline = parse("jobs: {a: {per: run, run: x}}");
    let labels = ["rel-1.23.0", "release-2", "release/2.4", "main"]
        .map(|branch| pipeline.release_label(branch));
    assert_eq!(
        labels.each_ref().map(Option::as_deref),
        [
            Some("release:1.23.0"),
            Some("release:2"),
            Some("release:2.4"),
            None
        ]
    );
    assert_eq!(
        ["main", "rel-1", "topic"].map(|branch| pipeline.runs_on_push(branch, "main")),
        [true, true, false]
    );

    let own =
        "releases: {branches: 'v*-stable', label: 'port ${{ version }}', blocker_label: urgent}";
    let pipeline = parse(&format!(
        "{own}\ntriggers: {{push: false}}\njobs: {{a: {{per: run, run: x}}}}"
    ));
    assert_eq!(
        (
            pipeline.release_label("v3.1-stable").as_deref(),
            pipeline.blocker_label()
        ),
        (Some("port 3.1"), Some("urgent"))
    );
    assert!(!pipeline.is_release_branch("rel-1") && !pipeline.runs_on_push("main", "main"));
}

#[test]
fn a_schedule_is_due_in_utc_on_its_branches() {
    let schedules =
        "[{name: a, cron: 30 3 * * MON}, {name: b, cron: '*/15 * * * *', branches: 'rel-*'}]";
    let pipeline = parse(&format!(
        "triggers: {{schedule: {schedules}}}\njobs: {{a: {{per: run, run: x}}}}"
    ));
    let ([weekly, often], time) = (pipeline.schedules().as_array().unwrap(), |text: &str| {
        text.parse::<DateTime<Utc>>().ok()
    });
    assert_eq!(
        weekly.next_after(time("2027-01-15T12:00:00.5Z").unwrap()),
        time("2027-01-18T03:30:00Z")
    );
    assert_eq!(
        often.next_after(time("2027-01-15T12:00:00Z").unwrap()),
        time("2027-01-15T12:15:00Z")
    );
    assert_eq!(
        ["main", "rel-1"].map(|it| [weekly, often].map(|schedule| schedule.applies_to(it, "main"))),
        [[true, false], [false, true]]
    );
}
