<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="2" skipped="2" tests="9" time="0.047" timestamp="2026-12-25T13:43:47.617263+00:00" hostname="runner"><testcase classname="test_ops" name="test_conv" time="0.000" /><testcase classname="test_ops" name="test_gemm[fp16]" time="0.000" /><testcase classname="test_ops" name="test_gemm[\xe9&lt;8&gt;]" time="0.001"><failure message="AssertionError: assert 'é&lt;8&gt;' == 'fp16'&#10;  &#10;  - fp16&#10;  + é&lt;8&gt;">dtype = 'é&lt;8&gt;'

    @pytest.mark.parametrize("dtype", ["fp16", "é&lt;8&gt;"])
&gt;   def test_gemm(dtype): assert dtype == "fp16"
                          ^^^^^^^^^^^^^^^^^^^^^^
E   AssertionError: assert 'é&lt;8&gt;' == 'fp16'
E     
E     - fp16
E     + é&lt;8&gt;

test_ops.py:4: AssertionError</failure></testcase><testcase classname="test_ops" name="test_skipped" time="0.000"><skipped type="pytest.skip" message="no GPU">/tmp/kernels/test_ops.py:5: no GPU</skipped></testcase><testcase classname="test_ops" name="test_xfail" time="0.000"><skipped type="pytest.xfail" message="known" /></testcase><testcase classname="test_ops" name="test_both" time="0.000"><failure message="assert 1 == 2">device = None

&gt;   def test_both(device): assert 1 == 2
                           ^^^^^^^^^^^^^
E   assert 1 == 2

test_ops.py:13: AssertionError</failure></testcase><testcase classname="test_ops" name="test_both" time="0.000"><error message="failed on teardown with &quot;RuntimeError: leak&quot;">@pytest.fixture
    def device():
        yield
&gt;       raise RuntimeError("leak")
E       RuntimeError: leak

test_ops.py:12: RuntimeError</error></testcase><testcase classname="test_ops" name="test_rerun" time="0.000" /><testcase classname="test_ops" name="test_rerun" time="0.000" /><testcase classname="test_ops.TestPool" name="test_max" time="0.000" /></testsuite></testsuites>