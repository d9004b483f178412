//! What the lines after an error make of it.

use super::*;

const SOURCE_ERROR: &str = "ops/conv.cu:1:22: error: 'warp_size' undeclared\n";
const TRACEBACK: &str =
    "Traceback (most recent call last):\n  File \"run.py\", line 3, in <module>\n    load()\n";

fn said(log: &str) -> Option<String> {
    diagnosis(log).map(|found| found.to_string())
}

fn log_end(log: &str) -> String {
    let outcome = Scene::new(&[]).log(log).ends(Verdict::Failed).outcome;
    outcome.log_end.expect(log)
}

#[test]
fn what_a_job_prints_on_its_way_out_does_not_hide_its_error() {
    let torchrun = format!(
        "W1230 03:00:01.1 123 api.py:897] Sending process 55 closing signal SIGTERM\n\
         E1230 03:00:01.2 123 api.py:869] failed (exitcode: 1) local_rank: 0 (pid: 54) of binary: python3\n\
         {TRACEBACK}torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n========\nrun.py FAILED"
    );
    let errors = [
        sample("ld-pic.log"),
        sample("ld-library.log"),
        sample("hipcc-no-file.log"),
        sample("nvcc-arch.log"),
        sample("python.log"),
        format!("{TRACEBACK}RuntimeError: no weights\n"),
        SOURCE_ERROR.to_owned(),
    ];
    for error in errors {
        for epilogue in [
            "cleaning up",
            "+ rm -f a",
            "Something went wrong, see above",
            "Build failed, skipping tests",
            "Build stopped without producing a wheel",
            "ERROR: Job failed",
            &"stopped service a\n".repeat(12),
            "Makefile:12: recipe for target 'app' failed\nmake: *** [app] Error 1",
            "ERROR conda.cli.main_run:execute(125): `conda run make` failed. (See above for error)",
            "Done Building Project \"a.vcxproj\" (default targets) -- FAILED.\n\nBuild FAILED.",
            "NMAKE : fatal error U1077: 'link.exe' : return code '0x460'\nStop.",
            "AMD clang version 17.0.0\nTarget: x86_64-unknown-linux-gnu\nThread model: posix\nInstalledDir: /opt",
            &torchrun,
        ] {
            let expected = said(&error).expect(&error);
            let log = format!("{error}{epilogue}");
            assert_eq!(said(&log), Some(expected), "{log}");
        }
    }
    assert_eq!(
        said(&sample("pip.log"))
            .unwrap()
            .split_once(": ")
            .unwrap()
            .1,
        "ModuleNotFoundError: No module named 'nope_torch'"
    );
}

#[test]
fn nor_do_a_few_stray_lines() {
    for (name, sequel) in [
        ("ld-pic.log", "bye"),
        ("hipcc-no-file.log", "uploading the log\ndone"),
        ("ld-library.log", "Generating docs\nmake: *** [a] Error 1"),
    ] {
        let log = sample(name);
        assert_eq!(said(&(log.clone() + sequel)), said(&log), "{name}");
    }
}

#[test]
fn an_error_that_may_not_be_the_cause_stays_in_the_evidence() {
    let trailer = "wrong checksum\n".to_owned() + &"one more line\n".repeat(8);
    for (name, words) in [
        ("python.log", "undefined symbol: quantize"),
        ("ld-pic.log", "recompile with -fPIC"),
    ] {
        let end = log_end(&(sample(name) + &trailer));
        let (clues, last_lines) = end.split_once("\n…\n").expect(name);
        assert!(clues.contains(words), "{end}");
        assert_eq!(last_lines.lines().count(), 8);
    }
    let pip = sample("pip.log");
    let pip_trailer = &pip[pip.find("      [end of output]").unwrap()..];
    let end = log_end(&format!("      CUDA_HOME is unset\n{pip_trailer}{trailer}"));
    assert!(end.contains("CUDA_HOME is unset"), "{end}");
}

#[test]
fn an_exception_keeps_its_later_lines() {
    for (exception, expected) in [
        (
            "RuntimeError: cannot load\nplease rebuild",
            "RuntimeError: cannot load please rebuild",
        ),
        (
            "AssertionError: Tensor-likes are not close!\n\nMismatched elements: 3 / 10",
            "AssertionError: Tensor-likes are not close! Mismatched elements: 3 / 10",
        ),
        (
            "RuntimeError: \nThe detected CUDA version mismatches\nPyTorch's.\n\ncleaning up",
            "RuntimeError: The detected CUDA version mismatches PyTorch's.",
        ),
        (
            "RuntimeError: in Net:\n\tMissing key",
            "RuntimeError: in Net: Missing key",
        ),
    ] {
        let found = diagnosis(&format!("{TRACEBACK}{exception}")).expect(exception);
        assert_eq!(found.message, expected);
    }
    let went_on = format!("{TRACEBACK}KeyError: 1\n{}", "next step\n".repeat(9));
    assert_eq!(said(&went_on), None);
}

#[test]
fn a_chain_of_exceptions_is_named_by_its_last_and_its_first() {
    let chain = format!(
        "{TRACEBACK}ImportError: a\n\nDuring handling of the above exception, another exception occurred:\n\n{TRACEBACK}NameError: b\n"
    );
    let in_ninja = format!("FAILED: gen/a.h\n{chain}ninja: build stopped: subcommand failed.");
    for log in [chain, in_ninja] {
        assert_eq!(
            said(&log).unwrap(),
            "run.py:3: NameError: b (after ImportError: a)"
        );
    }
}

#[test]
fn a_probe_gives_way_to_the_next_error() {
    let arch = "nvcc fatal   : Unsupported gpu architecture 'compute_120'\n";
    for probe in [
        "gcc: error: unrecognized command-line option ‘-mfoo’\n",
        arch,
        &format!("{arch}-- Performing Test HAS_SM120 - Failed\n-- Configuring done\n"),
        "CUDA driver version is insufficient for CUDA runtime version\n-- Automatic GPU detection failed.\n",
        "NCCL timeout set to 600 seconds\n",
    ] {
        for real in [
            SOURCE_ERROR.to_owned(),
            sample("ld.log"),
            sample("gold.log"),
        ] {
            assert_eq!(said(&format!("{probe}{real}")), said(&real), "{probe}");
        }
        assert_eq!(said(&format!("{probe}wrong checksum")), None, "{probe}");
    }
    let flag = "gcc: error: unrecognized command-line option ‘-mfoo’\n";
    let real = sample("hipcc-no-file.log");
    assert_eq!(said(&format!("{flag}{real}")), said(&real));
    let wrapper = "CMake Error at k.cu.o.cmake:220 (message):\n  Error generating";
    assert_eq!(said(&format!("{flag}{wrapper}")), said(flag));
}

#[test]
fn a_probe_is_not_blamed_for_what_follows_it() {
    let indented = |log: &str| log.lines().map(|line| format!("      {line}\n")).collect();
    let library = sample("ld-library.log");
    for log in [
        format!("{library}  checksum differs"),
        format!("{library}checking the weights"),
        sample("python.log") + "+ true\n+ test -e weights.bin",
        indented(&format!("{library}running build_ext\n[end of output]")),
    ] {
        assert_eq!(said(&log), None, "{log}");
    }
}

#[test]
fn ordinary_words_do_not_dismiss_an_error_in_a_source_file() {
    for sequel in [
        "leaving without a wheel",
        "the optional parts come next\nwithout docs\nbye",
        "/opt/bin/ccache g++ -include optional -c b.cpp\nmake: *** [Makefile:2: a.o] Error 1",
    ] {
        let log = format!("{SOURCE_ERROR}{sequel}");
        assert_eq!(said(&log), said(SOURCE_ERROR), "{sequel}");
    }
}

#[test]
fn an_error_of_cmake_goes_on_after_a_colon() {
    let log = "CMake Error at CMakeLists.txt:9 (target_link_libraries):\n  Target \"a\" links to:\n\n    CUDA::nvml\n\n  but it";
    assert!(said(log).unwrap().ends_with("links to: CUDA::nvml"));
}
