//! The first error in a log.

use weft_protocol::ErrorKind::*;

use super::*;

mod forms;
mod sequels;

#[test]
fn the_first_error_of_each_tool_is_found() {
    for (name, cause, log_line, expected) in [
        (
            "gcc",
            Compiler,
            3,
            "ops/pad.h:1: ‘width’ was not declared in this scope",
        ),
        (
            "clang",
            Compiler,
            2,
            "ops/pad.h:1: use of undeclared identifier 'width'",
        ),
        (
            "nvcc",
            Compiler,
            1,
            "ops/conv.cu:2: identifier \"scale\" is undefined",
        ),
        (
            "hipcc",
            Compiler,
            1,
            "ops/warp.hip:3: use of undeclared identifier '__shfl_sync'",
        ),
        (
            "cmake",
            Compiler,
            1,
            "CMakeLists.txt:3: hipBLAS was not found",
        ),
        (
            "ld",
            Linker,
            2,
            "ops/link.cc:2: undefined reference to `gemm(int)'",
        ),
        (
            "ld-library",
            Linker,
            1,
            "cannot find -lcudnn: No such file or directory",
        ),
        ("gold", Linker, 1, "undefined reference to 'gemm(int)'"),
        (
            "lld",
            Linker,
            1,
            "ops/link.cc:2: undefined symbol: gemm(int)",
        ),
        ("nvlink", Linker, 1, "Undefined reference to '_Z1ff'"),
        (
            "ptxas",
            Mismatch,
            1,
            "Instruction 'wgmma.fence' not supported on .target 'sm_80'",
        ),
        (
            "nvcc-arch",
            Mismatch,
            1,
            "Unsupported gpu architecture 'sm_70'",
        ),
        ("hipcc-arch", Mismatch, 1, "invalid target ID 'gfx950'"),
    ] {
        let found = diagnosis(&sample(&format!("{name}.log"))).expect(name);
        assert!(found.to_string().starts_with(expected), "{name}: {found}");
        assert_eq!(
            (found.kind.unwrap(), found.log_line),
            (cause, log_line),
            "{name}"
        );
    }
}

#[test]
fn paths_are_given_from_the_root_whatever_precedes_them() {
    for start in [
        "../ops/conv.cu",
        "#7 1.5 /tmp/kernels/build/../ops/conv.cu",
        "[1/9] Building\r  ./ops/conv.cu",
    ] {
        let found = diagnosis(&format!("{start}:4:2: error: no\r\n")).unwrap();
        assert_eq!(
            (found.file.as_deref(), found.line, found.column),
            (Some("ops/conv.cu"), Some(4), Some(2))
        );
    }
}

#[test]
fn lines_that_only_look_like_errors_are_passed_over() {
    let log = "g++ -Werror -c error.cc\na.cc:1:2: warning: unused 'error'\n12:30:45: error: retrying\n0 errors\n";
    assert_eq!(
        diagnosis(&format!("{log}UserWarning: no kernel image is available\n")),
        None
    );
    let tested = Scene::new(&["r.xml"])
        .file("r.xml", &suite(&[("conv", "<failure/>")]))
        .log("a.cc:1:2: error: no");
    assert_eq!(tested.ends(Verdict::Failed).outcome.diagnosis, None);
}

#[test]
fn mismatches_are_explained_in_plain_words() {
    for (line, words) in [
        (
            "nvcc fatal   : Unsupported gpu architecture 'compute_70'",
            "sm_70, which needs CUDA 9.0 to 12.9",
        ),
        (
            "ptxas fatal   : Value 'sm_90a' is not defined for option 'gpu-name'",
            "CUDA 12.0 or newer",
        ),
        (
            "nvcc fatal   : Unsupported gpu architecture 'sm_101'",
            "sm_101 up to CUDA 12.9 and sm_110 after",
        ),
        (
            "error   : Feature 'tanh' requires .target sm_75 or higher",
            "`requires: sm>=75`",
        ),
        (
            "error   : Feature 'tanh' requires PTX ISA .version 7.0 or later",
            "PTX 7.0, hence CUDA 11.0 or newer",
        ),
        (
            "Unsupported .version 9.0; current version is '8.8'",
            "CUDA 13.0 or newer",
        ),
        (
            "CUDA error: no kernel image is available for execution on the device",
            "no code that runs on sm_80",
        ),
        (
            "CUDA driver version is insufficient for CUDA runtime version",
            "too old for CUDA 12.8",
        ),
        (
            "Memory access fault by GPU node-2",
            "points at the code, not the GPU",
        ),
    ] {
        let explanation = diagnosis(line)
            .and_then(|found| found.explanation)
            .expect(line);
        assert!(explanation.contains(words), "{explanation}");
    }
}

#[test]
fn so_is_that_of_build_tools_and_of_errors_with_no_place() {
    for (name, kind, expected) in [
        (
            "hipcc-no-file",
            Compiler,
            "local memory (360000) exceeds limit (65536)",
        ),
        (
            "clang-wrapped",
            Compiler,
            "ops/conv.cu:1: use of undeclared identifier 'a_rather_long_name_for_the_width_of_a_warp'",
        ),
        (
            "gcc-wrapped",
            Compiler,
            "ops/conv.cu:1: ‘a_rather_long_name_for_the_width_of_a_warp’ was not declared in this scope",
        ),
        (
            "gcc-prefix",
            Compiler,
            "unrecognized command-line option ‘-fno-such’",
        ),
        (
            "gcc-killed",
            OutOfMemory,
            "Killed signal terminated program cc1plus",
        ),
        ("ld-pic", Linker, "a.o: relocation R_X86_64_32"),
        (
            "python",
            Python,
            "ops/load.py:2: ImportError: _ops.so: undefined symbol: quantize",
        ),
        (
            "cython",
            Compiler,
            "ops/fast.pyx:2: undeclared name not builtin: width",
        ),
        ("ninja", Compiler, "ops/conv.cu:1: ‘a_rather_long_name"),
        (
            "ninja-step",
            BuildTool,
            "FAILED: gen/table.h: no such table",
        ),
        (
            "ninja-missing",
            BuildTool,
            "'ops/gone.cc', needed by 'gone.o', missing",
        ),
        ("bazel", Compiler, "ops/conv.cu:1: 'a_rather_long_name"),
        (
            "bazel-step",
            BuildTool,
            "ops/BUILD:1: Executing genrule //ops:table failed: (Exit 1): no such table",
        ),
        ("bazel-missing", BuildTool, "no such package 'missing'"),
        (
            "icpx-no-file",
            Compiler,
            "invalid instruction mnemonic 'bogus_op'",
        ),
        ("make-probe", Compiler, "ops/conv.cu:1: ‘a_rather_long_name"),
        (
            "make-rule",
            BuildTool,
            "No rule to make target 'ops/gone.cc'",
        ),
    ] {
        let found = diagnosis(&sample(&format!("{name}.log"))).expect(name);
        assert!(found.to_string().starts_with(expected), "{name}: {found}");
        assert_eq!(found.kind, Some(kind), "{name}");
    }
}

/// These are written after the tools' documented formats, not taken from the tools.
#[test]
fn and_that_of_tools_with_no_sample() {
    for (log, kind, expected) in [
        (
            r"1>ops\conv.cu(12,5): error C2065: 'x': undeclared identifier [C:\b\ops.vcxproj]",
            Compiler,
            "ops/conv.cu:12: C2065: 'x': undeclared identifier",
        ),
        (
            r"C:\sdk\a.h(3): fatal error C1083: Cannot open include file: 'b.h'",
            Compiler,
            "C:/sdk/a.h:3: C1083: Cannot open include file: 'b.h'",
        ),
        (
            "a.obj : error LNK2019: unresolved external symbol f\nb.exe : fatal error LNK1120: 1 unresolved externals",
            Linker,
            "LNK2019: unresolved external symbol f",
        ),
        (
            "cl : Command line error D8021 : invalid numeric argument",
            Compiler,
            "D8021 : invalid numeric argument",
        ),
        (
            "error: Kernel uses too many registers\nin kernel: 'k'\nerror: backend compiler failed build.\nBuild failed with error code: -11\nicpx: error: gen compiler command failed with exit code 245 (use -v to see invocation)",
            Compiler,
            "Kernel uses too many registers",
        ),
        (
            "ops/conv.cu:14:31: error: \n      use of undeclared identifier 'half'",
            Compiler,
            "ops/conv.cu:14: use of undeclared identifier 'half'",
        ),
        (
            "/opt/bin/aarch64-linux-gnu-gcc-12: error: bad value",
            Compiler,
            "bad value",
        ),
        (
            "nvcc error   : 'cicc' died due to signal 9 (Kill signal)",
            OutOfMemory,
            "'cicc' died due to signal 9 (Kill signal)",
        ),
        (
            "FAILED: ops/a.cu.o\nnvcc -c a.cu\nKilled\nninja: build stopped: subcommand failed.",
            OutOfMemory,
            "FAILED: ops/a.cu.o: Killed",
        ),
        (
            "[rank1]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)\nshutting down",
            Collective,
            "[rank1]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)",
        ),
        (
            "node:7:7 [0] init.cc:9 NCCL WARN HIP failure 'invalid argument'",
            Collective,
            "node:7:7 [0] init.cc:9 NCCL WARN HIP failure 'invalid argument'",
        ),
        (
            "[rank0]: Traceback (most recent call last):\n[rank0]:   File \"/tmp/kernels/t.py\", line 4, in f\n[rank0]:     assert a == b\n[rank0]: AssertionError",
            Python,
            "t.py:4: AssertionError at `assert a == b`",
        ),
    ] {
        let found = diagnosis(log).expect(log);
        assert_eq!(
            (found.kind, found.to_string().as_str()),
            (Some(kind), expected)
        );
    }
    assert!(
        diagnosis(&sample("gcc-killed.log"))
            .unwrap()
            .explanation
            .unwrap()
            .contains("ran out of memory")
    );
}

#[test]
fn an_error_that_the_job_got_over_is_not_its_first() {
    let probes = [
        sample("ld-library.log") + "cudnn is off\n",
        sample("python.log") + "using the slow path\n",
        "/tmp/tmpa1/a.c:1:10: fatal error: libaio.h: No such file\ncompilation terminated.\nchecking the rest\n".to_owned(),
        "conftest.c:3:1: error: unknown type\nconfigure: done\n".to_owned(),
        "ops/fp8.cu:3:1: error: unknown type\nmake: [Makefile:2: fp8.o] Error 1 (ignored)\n".to_owned(),
        "ops/fp8.cu:3:1: error: unknown type\nfp8 is not supported; building without it\n".to_owned(),
    ];
    for probe in probes {
        for real in ["nvcc.log", "ld.log", "python.log", "hipcc-no-file.log"].map(sample) {
            let message = |log: &str| diagnosis(log).map(|found| found.to_string());
            assert_eq!(
                message(&format!("{probe}{real}")),
                message(&real),
                "{probe}"
            );
        }
        assert_eq!(
            diagnosis(&format!(
                "{probe}wrong checksum\nmake: *** [check] Error 1\n"
            )),
            None,
            "{probe}"
        );
    }
}

#[test]
fn what_only_follows_from_an_error_does_not_replace_it() {
    let traceback = "Traceback (most recent call last):\n  File \"setup.py\", line 9, in <module>\n    build()\n";
    let sequels = [
        format!(
            "{traceback}subprocess.CalledProcessError: Command 'cc' returned non-zero exit status 1.\nDone\n"
        ),
        "[ 50%] Building CXX object b.o\nmake[2]: *** [b.make:7: lib.so] Error 1\nCleaning up\n"
            .to_owned(),
    ];
    for sequel in sequels {
        assert_eq!(
            diagnosis(&(sample("ld-pic.log") + &sequel)).unwrap().kind,
            Some(Linker),
            "{sequel}"
        );
    }
    let cause = "\nThe above exception was the direct cause of the following exception:\n\n";
    let chained = format!(
        "{}{cause}{traceback}RuntimeError: cannot start\n",
        sample("python.log")
    );
    assert!(diagnosis(&chained).unwrap().message.contains("quantize"));
}

#[test]
fn with_no_known_error_the_last_lines_are_given() {
    let mut scene =
        Scene::new(&[]).log("one\ntwo\n\n10%\r\x1b[31mthree s3cret\x1b[m\r\nerror: four\n\n");
    scene.secrets = vec!["s3cret".to_owned()];
    scene.assert(
        Verdict::Failed,
        Verdict::Failed,
        "it exited with 1; the log ends: two | three *** | error: four",
    );
    assert_eq!(
        scene.ends(Verdict::TimedOut).outcome.log_end.unwrap(),
        "one\ntwo\nthree ***\nerror: four"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_mix_of_the_tools_lines_gives_one_of_them_or_nothing(picks in prop::collection::vec(any::<prop::sample::Index>(), 0..40)) {
        let all = ["python", "ninja", "ld-pic", "cmake", "clang-wrapped", "cython", "lld"].map(|name| sample(&format!("{name}.log"))).concat();
        let lines: Vec<&str> = all.lines().collect();
        let log: Vec<&str> = picks.iter().map(|pick| *pick.get(&lines)).collect();
        if let Some(found) = diagnosis(&log.join("\n")) {
            prop_assert!((1..=log.len() as u64).contains(&found.log_line) && !found.message.is_empty());
        }
    }
}
