//! Any bytes are refused with diagnostics, or give plans that are closed over `needs`.

#![no_main]

use std::collections::HashSet;
use std::sync::LazyLock;

use weft_pipelines::change::Change;
use weft_pipelines::{Context, Event, Pipeline, plan};

static BASE: LazyLock<Pipeline> = LazyLock::new(|| {
    Pipeline::parse(
        "base.yml",
        include_bytes!("../../pipelines/examples/minimal.yml"),
    )
    .expect("the example is valid")
});
static CHANGE: LazyLock<Change> =
    LazyLock::new(|| Change::between(&[], &[("src/add.cu", "// sm_90")]));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let pipeline = match Pipeline::parse("fuzz.yml", bytes) {
        Ok(pipeline) => pipeline,
        Err(problems) => return assert!(problems.to_string().contains("fuzz.yml:")),
    };
    let files = ["src/add.cu".to_owned(), "README.md".to_owned()];
    assert_eq!(
        Pipeline::check("fuzz.yml", bytes, Some(&files), Default::default())
            .errors()
            .len(),
        0
    );
    for event in [Event::PullRequest, Event::Schedule(None)] {
        let is_guarded = event == Event::PullRequest;
        let cells = plan(
            &pipeline,
            Some(&BASE),
            &CHANGE,
            &Context::new(event, "main", Default::default()),
        )
        .cells;
        let mut earlier = HashSet::new();
        for cell in &cells {
            assert!(
                cell.needs.iter().all(|need| earlier.contains(need)),
                "{} lacks a need",
                cell.id
            );
            assert!(earlier.insert(&cell.id), "{} is planned twice", cell.id);
        }
        let builds_for_amd = cells
            .iter()
            .any(|cell| cell.guard.is_some() && cell.archs.iter().any(|it| it == "gfx90a"));
        assert!(builds_for_amd || !is_guarded, "the base's guard was dodged");
    }
});
