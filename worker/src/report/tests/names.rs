//! What counts as a test, what it is called, and how long it took.

use super::*;

fn named_suite(name: &str, inside: &str) -> String {
    format!("<testsuite name='{name}'>{inside}</testsuite>")
}

fn outcomes(tests: &[TestResult]) -> Vec<(&str, TestOutcome)> {
    tests
        .iter()
        .map(|test| (test.name.as_str(), test.outcome))
        .collect()
}

#[test]
fn a_nameless_entry_is_no_test() {
    for entry in [
        "<testcase time='0.000'/>",
        "<testcase classname='ops' name=' '/>",
    ] {
        let scene =
            |inside: &str| Scene::new(&["r.xml"]).file("r.xml", &named_suite("pytest", inside));
        scene(entry).assert(
            Verdict::Passed,
            Verdict::Failed,
            "no test ran: the reports list none",
        );
        scene(&format!("<testcase name='a'/>{entry}")).assert(
            Verdict::Passed,
            Verdict::Passed,
            "1 passed",
        );
    }
}

#[test]
fn namesakes_in_different_suites_stay_apart_and_other_names_stay_as_they_are() {
    let conv = named_suite(
        "conv",
        "<testcase name='small'><failure/></testcase><testcase name='only'/>",
    );
    let gemm = named_suite("gemm", "<testcase name='small'/>");
    let scene = || {
        Scene::new(&["*.xml"])
            .file("a.xml", &conv)
            .file("b.xml", &gemm)
    };
    let expected = [
        ("conv > small", Failed),
        ("gemm > small", Passed),
        ("only", Passed),
    ];
    assert_eq!(outcomes(&scene().ends(Verdict::Failed).tests), expected);
    for (glob, verdict) in [
        ("small", Verdict::Passed),
        ("conv > *", Verdict::Passed),
        ("gemm > *", Verdict::Failed),
        ("*conv*", Verdict::Failed),
    ] {
        assert_eq!(
            scene()
                .expecting(glob)
                .ends(Verdict::Failed)
                .outcome
                .verdict,
            verdict,
            "{glob}"
        );
    }

    let nested = format!(
        "<testsuites>{}{}</testsuites>",
        named_suite("fp16", &gemm),
        named_suite("fp32", &gemm)
    );
    assert_eq!(
        outcomes(&tests_of(&nested)),
        [
            ("fp16 > gemm > small", Passed),
            ("fp32 > gemm > small", Passed)
        ]
    );
}

#[test]
fn a_duration_is_read_in_any_locale() {
    let duration = |time| {
        tests_of(&named_suite(
            "s",
            &format!("<testcase name='a' time='{time}'/>"),
        ))[0]
            .duration_ms
    };
    for time in [
        "1234.5",
        "1,234.5",
        "1234,5",
        "1.234,5",
        "1 234,500",
        "1.2345e3",
    ] {
        assert_eq!(duration(time), Some(1_234_500), "{time}");
    }
    assert_eq!(
        ["0,125", "1,000,000", "-1", "soon"].map(duration),
        [Some(125), Some(1_000_000_000), None, None]
    );
}

#[test]
fn a_report_that_is_named_outright_must_be_there() {
    for missing in ["b.xml", "empty"] {
        let scene = Scene::new(&["a.xml", missing])
            .file("a.xml", &suite(&[("a", "")]))
            .file("empty/notes.txt", "");
        scene.assert(
            Verdict::Passed,
            Verdict::Failed,
            &format!("no test report was written at {missing}; check `reports`"),
        );
    }
    let stopped = Scene::new(&["a.xml", "b.xml"]).file("a.xml", &suite(&[("a", "<failure/>")]));
    stopped.assert(Verdict::Failed, Verdict::Failed, "ops.a failed");
}
