//! Whether failed tests account for a script's exit, and what is kept from one script to the next.

use super::*;

const IMPORT_ERROR: &str = "Traceback (most recent call last):\n  File \"<string>\", line 1, in <module>\n\
    ModuleNotFoundError: No module named 'nope'\n";
const COMPILER_ERROR: &str =
    "t.c:1:1: error: expected '=' at end of input\n    1 | bad\n      | ^~~\n";
const LINKER_ERROR: &str =
    "t.c:(.text+0x5): undefined reference to `g'\ncollect2: error: ld returned 1 exit status\n";
const SHELL_CRASH: &str = "/slot/script-1: line 3:   812 Segmentation fault      ./second\n";
const SANITIZER: &str = "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000000\n\
    SUMMARY: AddressSanitizer: SEGV (/tmp/kernels/t+0x1171) in main\n==7==ABORTING\n";
const DEAD_CHILD: &str = "Traceback (most recent call last):\n  File \"<string>\", line 1, in <module>\n\
    subprocess.CalledProcessError: Command '['./second']' died with <Signals.SIGSEGV: 11>.\n";

/// The report that a script writes and its content, what the script prints, and its exit code.
type Script<'a> = (&'a str, &'a str, &'a str, i32);

/// Judges scripts as the worker does, with `asm` expected to fail.
fn run(scripts: &[Script]) -> Examined {
    let mut scene = Scene::new(&["*.xml"]).expecting("*asm*");
    scene.cell.spec.run = vec![String::new(); scripts.len()];
    let job = scene.job();
    let mut excuses = Excuses::before_scripts(&job);
    let (mut log, mut exit_code) = (String::new(), 0);
    for (index, (report, content, output, code)) in scripts.iter().enumerate() {
        // A new file has another stamp, however coarse the clock is.
        fs::write(job.workspace.join("new"), content).unwrap();
        fs::rename(job.workspace.join("new"), job.workspace.join(report)).unwrap();
        log += output;
        fs::write(&job.log, &log).unwrap();
        exit_code = *code;
        if index + 1 < scripts.len() && !excuses.script_ended(&job, exit_code) {
            break;
        }
    }
    let outcome = match exit_code {
        0 => Outcome::new(Verdict::Passed, None),
        _ => Outcome::new(Verdict::Failed, Some("it failed".to_owned())),
    };
    let exit_code = Some(exit_code);
    examine(
        &job,
        &Committed::default(),
        excuses,
        None,
        Outcome {
            exit_code,
            ..outcome
        },
    )
}

fn failing(test: &str) -> String {
    suite(&[(test, "<failure message='wrong'/>")])
}

#[track_caller]
fn assert_fails(scripts: &[Script], words: &str) {
    let outcome = run(scripts).outcome;
    let why = outcome.why.unwrap_or_default();
    assert!(
        outcome.verdict == Verdict::Failed && why.contains(words),
        "{why}: {scripts:?}"
    );
}

#[track_caller]
fn assert_passes(scripts: &[Script]) {
    let outcome = run(scripts).outcome;
    assert_eq!(
        outcome.verdict,
        Verdict::Passed,
        "{:?}: {scripts:?}",
        outcome.why
    );
}

fn ctest(total: u32, printed: &str) -> String {
    format!(
        "Test project /b\n    Start 1: asm\n1/{total} Test #1: asm ....***Failed    0.01 sec\n{printed}\n\
         0% tests passed, 1 tests failed out of 1\n\nThe following tests FAILED:\n\t  1 - asm (Failed)\n\
         Errors while running CTest\n"
    )
}

fn pytest(printed: &str) -> String {
    format!(
        "=== FAILURES ===\n___ test_asm ___\n--- Captured stderr call ---\n{printed}\
         === short test summary info ===\nFAILED t.py::test_asm - ImportError: no\n1 failed, 2 passed in 0.1s\n"
    )
}

#[test]
fn a_crash_or_an_error_of_another_program_is_not_excused() {
    let crash_and_more = format!("{SHELL_CRASH}{}", "ok\n".repeat(1000));
    for (output, words) in [
        (IMPORT_ERROR, "No module named 'nope'"),
        (COMPILER_ERROR, "t.c:1: expected '='"),
        (LINKER_ERROR, "undefined reference"),
        (DEAD_CHILD, "SIGSEGV"),
        (SANITIZER, "SEGV (/tmp/kernels/t+0x1171) in main"),
        (&crash_and_more, "Segmentation fault"),
        ("xargs: ./second: terminated by signal 11\n", "signal 11"),
        ("run.sh: line 2: second: command not found\n", "not found"),
        (
            "make: *** No rule to make target 'more'.  Stop.\n",
            "No rule",
        ),
    ] {
        for tests in [String::new(), ctest(1, ""), pytest("")] {
            assert_fails(
                &[("a.xml", &failing("asm"), &format!("{tests}{output}"), 1)],
                words,
            );
        }
    }
}

#[test]
fn an_error_after_a_runner_s_end_is_not_excused_because_a_test_had_it_too() {
    let quoting = suite(&[(
        "asm",
        &format!("<failure><![CDATA[{IMPORT_ERROR}]]></failure>"),
    )]);
    let output = format!("{}{IMPORT_ERROR}", pytest(IMPORT_ERROR));
    assert_fails(&[("a.xml", &quoting, &output, 1)], "No module named");
}

#[test]
fn a_crash_before_a_test_runner_or_in_one_that_never_ended_is_not_excused() {
    let start = "[==========] Running 1 test from 1 test suite.\n";
    let end = "[==========] 1 test from 1 test suite ran.\n 1 FAILED TEST\n";
    for output in [
        format!("{SHELL_CRASH}{}", ctest(1, "")),
        format!("{start}{SHELL_CRASH}{start}{end}"),
        format!("{start}{end}{start}{SHELL_CRASH}"),
    ] {
        assert_fails(
            &[("a.xml", &failing("asm"), &output, 1)],
            "Segmentation fault",
        );
    }
}

#[test]
fn what_a_failed_test_printed_is_excused_with_it() {
    let asm = failing("asm");
    for printed in [
        IMPORT_ERROR,
        COMPILER_ERROR,
        LINKER_ERROR,
        DEAD_CHILD,
        SANITIZER,
        SHELL_CRASH,
    ] {
        let by_make = format!(
            "{}make: *** [Makefile:71: test] Error 8\n",
            ctest(1, printed)
        );
        assert_passes(&[("a.xml", &asm, &ctest(1, printed), 8)]);
        assert_passes(&[("a.xml", &asm, &by_make, 2)]);
        assert_passes(&[("a.xml", &asm, &pytest(printed), 1)]);
        let quoting = suite(&[("asm", &format!("<failure><![CDATA[{printed}]]></failure>"))]);
        assert_passes(&[("a.xml", &quoting, printed, 1)]);
    }
    for output in [
        &format!("{COMPILER_ERROR}FAIL: asm\n"),
        &format!("{IMPORT_ERROR}\nRan 2 tests in 0.1s\n\nFAILED (errors=1)\n"),
        "Traceback (most recent call last):\n  File \"t.py\", line 9, in <module>\n    test_asm()\n  \
         File \"t.py\", line 3, in test_asm\n    assert a == b\nAssertionError\n",
        "CUDA error: an illegal memory access was encountered\n",
        "!!! slow path !!!\n",
    ] {
        assert_passes(&[("a.xml", &asm, output, 1)]);
    }
}

#[test]
fn a_program_that_passes_on_the_runner_s_exit_is_excused() {
    for after in [
        "FAILED: CMakeFiles/test.util\ncd /b && ctest\nninja: build stopped: subcommand failed.\n",
        &DEAD_CHILD.replace(
            "died with <Signals.SIGSEGV: 11>",
            "returned non-zero exit status 8",
        ),
        &format!("Exception ignored in: <function Pool.__del__>\n{IMPORT_ERROR}"),
    ] {
        assert_passes(&[(
            "a.xml",
            &failing("asm"),
            &format!("{}{after}", ctest(1, "")),
            1,
        )]);
    }
}

#[test]
fn a_runner_that_stopped_early_is_not_excused() {
    let asm = failing("asm");
    assert_fails(
        &[("a.xml", &asm, &ctest(2, ""), 8)],
        "CTest ran 1 of 2 tests",
    );
    let stopping = format!("!!!! stopping after 1 failures !!!!\n{}", "bye\n".repeat(9));
    assert_fails(&[("a.xml", &asm, &stopping, 1)], "stopping after");
    let stopped = asm.replace("</testsuite>", "<testcase time='0'/></testsuite>");
    assert_fails(&[("a.xml", &stopped, "", 2)], "the run was stopped");
}

#[test]
fn a_report_excuses_one_script_however_it_is_touched_or_copied() {
    let asm = failing("asm");
    for (first_exit, report) in [(1, "a.xml"), (1, "b.xml"), (0, "a.xml")] {
        assert_fails(
            &[("a.xml", &asm, "", first_exit), (report, &asm, "", 2)],
            "only repeated",
        );
    }
    let again = asm.replace("<testsuite>", "<testsuite timestamp='2'>");
    assert_passes(&[("a.xml", &asm, "", 1), ("a.xml", &again, "", 1)]);
    assert_passes(&[("a.xml", &asm, "", 1), ("b.xml", &failing("asm2"), "", 1)]);
}

#[test]
fn an_earlier_script_s_output_is_not_held_against_a_later_one() {
    let asm = failing("asm");
    assert_passes(&[("notes", "", SHELL_CRASH, 0), ("a.xml", &asm, "", 1)]);
    let outcome = run(&[
        ("notes", "", "one\ntwo\n", 0),
        ("a.xml", &asm, COMPILER_ERROR, 1),
    ])
    .outcome;
    assert_eq!(outcome.diagnosis.unwrap().log_line, 3);
}

#[test]
fn a_failure_outlives_its_report() {
    let (add, other) = (failing("add"), suite(&[("mul", "")]));
    let skipped = suite(&[("add", "<skipped/>"), ("mul", "")]);
    for later in [&other, &skipped] {
        assert_fails(
            &[("a.xml", &add, "", 0), ("a.xml", later, "", 0)],
            "ops.add failed",
        );
    }
    assert_fails(
        &[("a.xml", &add, "", 0), ("a.xml", &failing("asm"), "", 1)],
        "ops.add failed",
    );
}

#[test]
fn a_test_that_passes_when_it_is_run_again_is_no_clean_pass() {
    for (test, exit_code, outcome) in [("add", 0, Flaky), ("asm", 1, ExpectedFailure)] {
        let (fails, passes) = (failing(test), suite(&[(test, "")]));
        let examined = run(&[("a.xml", &fails, "", exit_code), ("a.xml", &passes, "", 0)]);
        let outcomes: Vec<_> = examined.tests.iter().map(|test| test.outcome).collect();
        assert_eq!(
            (examined.outcome.verdict, outcomes),
            (Verdict::Passed, vec![outcome])
        );
    }
}

#[test]
fn what_went_wrong_beside_a_failed_test_is_said_and_kept_as_evidence() {
    let ends = |reports: &[&str], log: &str| {
        let scene = Scene::new(reports).file("a.xml", &failing("asm")).log(log);
        let outcome = scene.ends(Verdict::Failed).outcome;
        (outcome.why.unwrap(), outcome.log_end)
    };
    let besides = |words: &str| {
        (
            format!("ops.asm failed, and {words}"),
            Some(words.to_owned()),
        )
    };
    assert_eq!(
        ends(&["a.xml", "b.xml"], "1 failed\n"),
        besides("no test report was written at b.xml; check `reports`")
    );
    assert_eq!(
        ends(&["a.xml"], IMPORT_ERROR),
        besides("another error followed the tests: ModuleNotFoundError: No module named 'nope'")
    );
    for log in [pytest(IMPORT_ERROR), ctest(2, COMPILER_ERROR)] {
        assert_eq!(ends(&["a.xml"], &log), ("ops.asm failed".to_owned(), None));
    }
}

#[test]
fn a_split_job_that_stops_at_an_excused_failure_has_not_run_its_later_files() {
    let ends_with = |cases: &[(&str, &str)]| {
        let scene = Scene::new(&["junit.xml"])
            .expecting("*asm*")
            .file("junit.xml", &suite(cases))
            .log("");
        let items = Vec::from(["a.py", "b.py", "c.py"].map(String::from));
        let dealt = Dealt {
            list: items.clone(),
            share: weft_protocol::split::Share {
                items,
                ..Default::default()
            },
        };
        let outcome = Outcome {
            exit_code: Some(1),
            ..Outcome::new(Verdict::Failed, Some("it failed".to_owned()))
        };
        examine(
            &scene.job(),
            &Committed::default(),
            Excuses::default(),
            Some(&dealt),
            outcome,
        )
        .outcome
    };
    let expected_failure = ("a.asm", "<failure/>");
    let stopped = ends_with(&[expected_failure]);
    let why = stopped.why.unwrap();
    assert!(
        stopped.verdict == Verdict::Failed
            && why.starts_with("the reports have no result for b.py"),
        "{why}"
    );
    let went_on = ends_with(&[expected_failure, ("b.gemm", "")]);
    assert_eq!(went_on.verdict, Verdict::Passed);
    assert_eq!(went_on.warnings, ["no test was reported from c.py"]);
}
