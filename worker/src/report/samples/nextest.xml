<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="3" skipped="0" failures="1" errors="0" uuid="55d06255-fd9d-4c41-bdbe-5c59c60f6724" timestamp="2026-12-25T13:43:48.689+00:00" time="0.014">
    <testsuite name="kernels" tests="3" skipped="0" errors="0" failures="1">
        <testcase name="conv" classname="kernels" timestamp="2026-12-25T13:43:48.689+00:00" time="0.004"/>
        <testcase name="gemm" classname="kernels" timestamp="2026-12-25T13:43:48.689+00:00" time="0.004">
            <failure message="thread &apos;gemm&apos; (21408) panicked at src/lib.rs:2:21" type="test failure with exit code 101">thread &apos;gemm&apos; (21408) panicked at src/lib.rs:2:21:
assertion `left == right` failed
  left: 2
 right: 3
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <rerunFailure timestamp="2026-12-25T13:43:48.695+00:00" time="0.004" message="thread &apos;gemm&apos; (21412) panicked at src/lib.rs:2:21" type="test failure with exit code 101">thread &apos;gemm&apos; (21412) panicked at src/lib.rs:2:21:
assertion `left == right` failed
  left: 2
 right: 3
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test gemm ... FAILED

failures:

failures:
    gemm

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;gemm&apos; (21412) panicked at src/lib.rs:2:21:
assertion `left == right` failed
  left: 2
 right: 3
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test gemm ... FAILED

failures:

failures:
    gemm

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s

</system-out>
            <system-err>
thread &apos;gemm&apos; (21408) panicked at src/lib.rs:2:21:
assertion `left == right` failed
  left: 2
 right: 3
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
        </testcase>
        <testcase name="race" classname="kernels" timestamp="2026-12-25T13:43:48.698+00:00" time="0.004">
            <flakyFailure timestamp="2026-12-25T13:43:48.693+00:00" time="0.004" message="thread &apos;race&apos; (21411) panicked at src/lib.rs:4:21" type="test failure with exit code 101">thread &apos;race&apos; (21411) panicked at src/lib.rs:4:21:
assertion `left != right` failed
  left: &quot;1&quot;
 right: &quot;1&quot;
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test race ... FAILED

failures:

failures:
    race

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;race&apos; (21411) panicked at src/lib.rs:4:21:
assertion `left != right` failed
  left: &quot;1&quot;
 right: &quot;1&quot;
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </flakyFailure>
        </testcase>
    </testsuite>
</testsuites>
