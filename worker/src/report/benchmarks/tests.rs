use std::fs;
use std::time::SystemTime;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use weft_model::benchmarks::in_words;

use super::*;
use crate::report::Reach;

const GOOGLE: &str = include_str!("samples/google.json");
const NVBENCH: &str = include_str!("samples/nvbench.json");
const PYTEST: &str = include_str!("samples/pytest.json");

fn shown(values: &Values) -> Vec<String> {
    let show = |Measurement { benchmark, value }: &Measurement| {
        let value = in_words(*value, &benchmark.unit);
        format!("{}: {value}, {}", benchmark.name, benchmark.direction)
    };
    values.measurements.iter().map(show).collect()
}

fn parsed(text: &str) -> Values {
    read_benchmarks(text.as_bytes()).unwrap()
}

#[track_caller]
fn assert_says(result: Result<Values, String>, phrase: &str) {
    let why = result.unwrap_err();
    assert!(why.contains(phrase), "{phrase:?} is missing from: {why}");
}

/// Reads the files that a job with these `benchmarks`, and the secret `hunter2`, has left.
fn read_files(benchmarks: &[&str], files: &[(&str, &str)]) -> Result<Values, String> {
    let folder = tempfile::tempdir().unwrap();
    let workspace = folder.path().canonicalize().unwrap();
    for (name, text) in files {
        let path = workspace.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let cell = json!({"id": "a", "job": "a", "required": true, "needs": [], "why": "", "benchmark_files": benchmarks});
    read(&Job {
        cell: serde_json::from_value(cell).unwrap(),
        seen_as: workspace.clone(),
        log: workspace.join("log"),
        workspace,
        secrets: vec!["hunter2".to_owned()],
        reach: Reach::Workspace,
        started: SystemTime::UNIX_EPOCH,
    })
}

fn one(name: &str) -> String {
    json!([{"name": name, "value": 1, "unit": "ms"}]).to_string()
}

#[test]
fn google_benchmark_gives_one_time_for_each_benchmark_however_it_was_repeated() {
    let values = parsed(GOOGLE);
    assert_eq!(
        shown(&values),
        [
            "repeated/repeats:3: 3.094 µs, lower",
            "sum/512: 1.574 µs, lower",
            "sum/64: 147.0 ns, lower",
            "summary/repeats:3/manual_time: 2.000 ms, lower",
        ]
    );
    assert_eq!(values.failures, ["broken (no device)"]);
}

#[test]
fn a_skipped_benchmark_is_no_failure_and_words_in_a_name_are_no_numbers() {
    let values = parsed(
        r#"{"benchmarks": [
            {"name": "fp8", "run_type": "iteration", "skipped": true, "real_time": 0, "stats": 1},
            {"name": "is\"NaN\"/-Infinity", "run_type": "iteration", "real_time": 2, "time_unit": "s", "states": -NaN},
            {"name": "none", "run_type": "iteration", "real_time": NaN, "time_unit": "s"}]}"#,
    );
    assert_eq!(shown(&values), [r#"is"NaN"/-Infinity: 2.000 s, lower"#]);
    assert_eq!(values.failures, ["none (its time is not a number)"]);
}

#[test]
fn nvbench_gives_a_time_for_each_state_and_names_devices_only_if_it_has_several() {
    let values = parsed(NVBENCH);
    assert_eq!(
        shown(&values),
        [
            "copy T=F32 Elements=2^20: 12.50 µs, lower",
            "setup: 250.0 ms, lower"
        ]
    );
    assert_eq!(
        values.failures,
        ["copy T=F32 Elements=2^34 (Unexpected error: out of memory)"]
    );
    let on_two = parsed(&NVBENCH.replace(r#""Device=0""#, r#""Device=1""#));
    assert_eq!(
        shown(&on_two),
        [
            "copy Device=0 T=F32 Elements=2^20: 12.50 µs, lower",
            "setup Device=1: 250.0 ms, lower"
        ]
    );
}

#[test]
fn pytest_benchmark_gives_medians_by_full_name() {
    assert_eq!(
        shown(&parsed(PYTEST)),
        [
            "test_ops.py::test_sum[1000]: 28.73 µs, lower",
            "test_ops.py::test_sum[10]: 381.7 ns, lower"
        ]
    );
}

#[test]
fn a_plain_list_has_any_unit_and_any_finite_value() {
    let list = json!([
        {"name": "accuracy", "value": "0.95", "direction": "Higher"},
        {"name": "copy", "value": 900, "unit": "GB/s", "direction": "higher_is_better"},
        {"name": "errors", "value": 0, "unit": null, "direction": "lower"},
        {"name": "likelihood", "value": -3.5, "unit": "nats", "direction": "higher"},
        {"name": "step", "value": 1, "unit": "ms"},
        {"name": "step", "value": 9000, "unit": "µs"},
        {"name": "step", "value": 2, "unit": "ms"},
    ]);
    let expected = [
        "accuracy: 0.9500, higher",
        "copy: 900.0 GB/s, higher",
        "errors: 0, lower",
        "likelihood: -3.500 nats, higher",
        "step: 2.000 ms, lower",
    ];
    assert_eq!(shown(&parsed(&list.to_string())), expected);
    let wrapped = json!({"benchmarks": list}).to_string();
    assert_eq!(shown(&parsed(&wrapped)), expected);
}

#[test]
fn a_file_reads_alike_in_every_way_that_it_may_be_saved() {
    for sample in [GOOGLE, NVBENCH, PYTEST, &one("größe")] {
        let marked = format!("\u{feff}{}", sample.replace('\n', "\r\n"));
        let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [little, big, marked.into_bytes()] {
            assert_eq!(read_benchmarks(&bytes), Ok(parsed(sample)));
        }
    }
}

#[test]
fn a_malformed_file_is_refused_with_the_cause() {
    let two_units = r#"[{"name": "a", "value": 1, "unit": "s"}, {"name": "a", "value": 1, "direction": "lower"}]"#;
    for (text, cause) in [
        (" \n", "is empty"),
        (&GOOGLE[..2000], "is cut short"),
        ("name,value\na,1\n", "write the JSON of Google Benchmark"),
        (r#"{"results": []}"#, "missing field `benchmarks`"),
        ("[3]", "expected an object with `name`"),
        (r#"[{"name": "a"}]"#, "in entry 1, missing field `value`"),
        (
            r#"[{"name": "a", "value": NaN, "unit": "s"}]"#,
            "not a finite number",
        ),
        (r#"[{"name": "a", "value": 1}]"#, "set its `direction`"),
        (
            r#"[{"name": "a", "value": 1, "unit": "s", "direction": "up"}]"#,
            "set its `direction`",
        ),
        (r#"[{"name": " ", "value": 1, "unit": "s"}]"#, "no name"),
        (
            r#"[{"name": "a", "real_time": 1, "time_unit": "h"}]"#,
            "`time_unit` h",
        ),
        (two_units, "several units"),
    ] {
        assert_says(read_benchmarks(text.as_bytes()), cause);
    }
    let in_code_page = br#"[{"name": "a", "value": 1, "unit": "?s", "direction": "lower"}]"#
        .map(|byte| if byte == b'?' { 0xb5 } else { byte });
    assert_says(read_benchmarks(&in_code_page), "not UTF-8");
}

#[test]
fn only_a_name_that_several_files_have_is_named_after_its_file() {
    let (base, own) = (one("base"), one("key hunter2"));
    let files = [
        ("out/a.json", &*base),
        ("out/deep/b.json", &base),
        ("out/notes.txt", "not JSON"),
        ("out/skip.json", "not JSON"),
        ("c.json", &own),
    ];
    let values = read_files(&["out", "!out/skip.json", "*.json", "c.json"], &files).unwrap();
    let names = values.measurements.iter().map(|it| &it.benchmark.name);
    assert_eq!(
        names.collect_vec(),
        ["key ***", "out/a.json: base", "out/deep/b.json: base"]
    );
}

#[test]
fn a_job_with_a_missing_file_no_values_or_too_many_fails() {
    let with = |text: &str| read_files(&["b.json"], &[("b.json", text)]);
    let missing = read_files(&["b.json", "more/*.json"], &[("b.json", &one("a"))]);
    assert_says(missing, "no benchmark file was written at more/*.json");
    assert_says(with("{"), "the benchmark file b.json is cut short");
    assert_says(with(r#"{"benchmarks": null}"#), "list none that ran");
    let failed =
        r#"[{"name": "a", "real_time": 0, "error_occurred": true, "error_message": "no device"}]"#;
    assert_says(with(failed), "a (no device)");
    assert_says(
        with(&one(&"x".repeat(MAX_NAME + 1))),
        "limited to 1000 bytes",
    );
    let entry = |number: usize| json!({"name": number.to_string(), "value": 1, "unit": "s"});
    let many = |count| with(&json!((0..count).map(entry).collect_vec()).to_string());
    assert_eq!(many(MAX_BENCHMARKS).unwrap().measurements.len(), 5000);
    assert_says(many(MAX_BENCHMARKS + 1), "limited to 5000 benchmarks");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_gives_finite_values_with_distinct_names(
        sample in prop::sample::select(vec![GOOGLE, NVBENCH, PYTEST]),
        place: prop::sample::Index,
        removed in 0..12usize,
        inserted in r#"NaN|-Infinity|null|1e308|1e999|[\[\]{}",:\\0-9e.-]{0,3}"#,
    ) {
        let mut bytes = sample.as_bytes().to_vec();
        let start = place.index(bytes.len() - removed);
        bytes.splice(start..start + removed, inserted.bytes());
        match read_benchmarks(&bytes) {
            Ok(Values { measurements, .. }) => {
                prop_assert!(measurements.iter().all(|it| it.value.is_finite()));
                prop_assert!(measurements.iter().map(|it| &it.benchmark.name).all_unique());
            }
            Err(why) => prop_assert!(!why.is_empty()),
        }
    }
}
