//! The rarer ways in which tools word an error.

use weft_protocol::ErrorKind;

use super::*;

#[track_caller]
fn assert_found(log: &str, kind: ErrorKind, expected: &str) {
    let found = diagnosis(log).expect(log);
    assert_eq!(
        (found.kind, found.to_string().as_str()),
        (Some(kind), expected)
    );
}

#[test]
fn compilers_and_linkers_need_not_name_themselves() {
    let local_memory = "local memory (360000) exceeds limit (65536) in function '_Z1kPf'";
    assert_found(&format!("error: {local_memory}"), Compiler, local_memory);
    assert_found(
        "error: cannot lower this\nmake: *** [Makefile:2: k.o] Error 1",
        Compiler,
        "cannot lower this",
    );
    assert_eq!(diagnosis("error: no data\nmake: *** [check] Error 1"), None);
    assert_found(
        "<command-line>: fatal error: nope.h: No such file or directory\ncompilation terminated.",
        Compiler,
        "nope.h: No such file or directory",
    );
    assert_found(
        "a.f90:2:4:\n\n    2 | x = = 1\n      |    1\nError: Invalid character in name at (1)",
        Compiler,
        "a.f90:2: Invalid character in name at (1)",
    );
    assert_eq!(diagnosis("Error: no data"), None);
    for reason in [
        "k.o: file not recognized: file format not recognized",
        "libk.a: error adding symbols: archive has no index; run ranlib to add one",
    ] {
        let log = format!("{reason}\ncollect2: error: ld returned 1 exit status");
        assert_found(&log, Linker, reason);
    }
}

#[test]
fn a_failed_stage_of_icpx_is_given_with_its_output() {
    let failed = |stage| {
        format!(
            "llvm-foreach: \nicpx: error: {stage} command failed with exit code 8 (use -v to see invocation)\n"
        )
    };
    assert_found(
        &format!(
            "[1/2] Linking\nInvalidFunctionCall: Unexpected llvm intrinsic:\n llvm.memset\n{}",
            failed("llvm-spirv")
        ),
        Compiler,
        "llvm-spirv command failed with exit code 8: InvalidFunctionCall: Unexpected llvm intrinsic: llvm.memset",
    );
    assert_found(
        &failed("gen compiler"),
        Compiler,
        "gen compiler command failed with exit code 8",
    );
    assert_found(
        &format!(
            "[0]: error: Total size of kernel arguments exceeds limit!\nin kernel: 'k'\nBuild failed with error code: -11\n{}",
            failed("gen compiler")
        ),
        Compiler,
        "Total size of kernel arguments exceeds limit!",
    );
}

#[test]
fn build_tools_have_errors_of_their_own() {
    for (log, expected) in [
        (
            "[1/1] nope_gen\nFAILED: kernels \nnope_gen\n/bin/sh: 1: nope_gen: not found\nninja: build stopped: subcommand failed.",
            "FAILED: kernels: /bin/sh: 1: nope_gen: not found",
        ),
        (
            "(12:01:02) ERROR: /tmp/kernels/ops/BUILD:38:1: undeclared inclusion(s) in rule '//ops:shift':\n  'a.h'\n(12:01:02) INFO: Elapsed time: 3s",
            "ops/BUILD:38: undeclared inclusion(s) in rule '//ops:shift': 'a.h'",
        ),
        (
            "ERROR: Config value 'rocm' is not defined in any .rc file",
            "Config value 'rocm' is not defined in any .rc file",
        ),
        (
            "ERROR: Traceback (most recent call last):\n\tFile \"/w/BUILD\", line 3, column 11, in <toplevel>\nError in fail: Cannot find rocm library\nERROR: Skipping '//:k': Error evaluating",
            "Cannot find rocm library",
        ),
    ] {
        assert_found(log, BuildTool, expected);
    }
    assert_eq!(diagnosis("FAILED: conv\nmake: *** [check] Error 1"), None);
}

#[test]
fn pytest_gives_the_first_file_that_it_cannot_import() {
    let section = |name| {
        format!(
            "____ ERROR collecting test_{name}.py ____\ntest_{name}.py:1: in <module>\n    import _ops\nE   ImportError: undefined symbol: {name}\n"
        )
    };
    let summary = "==== short test summary info ====\nERROR test_a.py\n!!!! Interrupted: 1 error during collection !!!!\n==== 1 error in 0.10s ====";
    for sections in [section("a"), section("a") + &section("b")] {
        assert_found(
            &(sections + summary),
            Python,
            "ImportError: undefined symbol: a",
        );
    }
}

#[test]
fn a_killed_compiler_and_a_failed_collective_are_known_by_other_words() {
    for (log, kind) in [
        (
            "nvcc -c a.cu\nKilled\nmake: *** [Makefile:2: a.o] Error 255",
            Some(OutOfMemory),
        ),
        ("Killed\nmake: *** [Makefile:2: check] Error 255", None),
        (
            "error: command '/usr/bin/nvcc' failed with exit code -9",
            Some(OutOfMemory),
        ),
        (
            "icpx: error #10106: Fatal error in /opt/intel/bin/clang, terminated by kill signal",
            Some(OutOfMemory),
        ),
        (
            "Failed, NCCL error main.cu:52 'invalid usage'",
            Some(Collective),
        ),
        (
            "box:12:34 [0] init.cc:871 NCCL WARN Duplicate GPU detected : rank 0 and rank 1",
            Some(Collective),
        ),
        ("NCCL timeout on rank 3", Some(Collective)),
        ("NCCL timeout set to 600 seconds", None),
        ("NCCL timeout: 600", None),
    ] {
        assert_eq!(diagnosis(log).and_then(|found| found.kind), kind, "{log}");
    }
}

#[test]
fn an_indent_or_a_space_in_a_path_does_not_garble_an_error() {
    assert_found(
        "      a.c:3:1: error: unknown type\n            'half'\n      running install\n      [end of output]",
        Compiler,
        "a.c:3: unknown type 'half'",
    );
    assert_found(
        r"  1>C:\Program Files (x86)\MS\yvals.h(12,5): error C2338: static_assert failed",
        Compiler,
        "C:/Program Files (x86)/MS/yvals.h:12: C2338: static_assert failed",
    );
}
