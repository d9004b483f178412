<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="7" failures="2" disabled="1" errors="0" time="0" timestamp="2026-12-25T13:43:47.147" name="AllTests">
  <testsuite name="Conv" tests="4" failures="1" disabled="1" skipped="1" errors="0" time="0" timestamp="2026-12-25T13:43:47.147">
    <testcase name="Forward" file="gt.cc" line="2" status="run" result="completed" time="0" timestamp="2026-12-25T13:43:47.147" classname="Conv" />
    <testcase name="Backward" file="gt.cc" line="3" status="run" result="completed" time="0" timestamp="2026-12-25T13:43:47.147" classname="Conv">
      <failure message="gt.cc:3&#x0A;Expected equality of these values:&#x0A;  3&#x0A;  1 + 1&#x0A;    Which is: 2&#x0A;a &lt; b &amp; &quot;c&quot;" type=""><![CDATA[gt.cc:3
Expected equality of these values:
  3
  1 + 1
    Which is: 2
a < b & "c"]]></failure>
      <failure message="gt.cc:3&#x0A;Value of: false&#x0A;  Actual: false&#x0A;Expected: true" type=""><![CDATA[gt.cc:3
Value of: false
  Actual: false
Expected: true]]></failure>
    </testcase>
    <testcase name="NeedsGpu" file="gt.cc" line="4" status="run" result="skipped" time="0" timestamp="2026-12-25T13:43:47.147" classname="Conv">
      <skipped message="gt.cc:4&#x0A;no GPU"><![CDATA[gt.cc:4
no GPU]]></skipped>
    </testcase>
    <testcase name="DISABLED_Slow" file="gt.cc" line="5" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="Conv" />
  </testsuite>
  <testsuite name="Pool" tests="1" failures="0" disabled="0" skipped="1" errors="0" time="0" timestamp="2026-12-25T13:43:47.147">
    <testcase name="Max" file="gt.cc" line="10" status="run" result="skipped" time="0" timestamp="1970-01-01T00:00:00.000" classname="Pool">
      <skipped message="gt.cc:10&#x0A;"><![CDATA[gt.cc:10
]]></skipped>
    </testcase>
  </testsuite>
  <testsuite name="Sizes/Gemm" tests="2" failures="1" disabled="0" skipped="0" errors="0" time="0" timestamp="2026-12-25T13:43:47.147">
    <testcase name="Square/0" value_param="16" file="gt.cc" line="7" status="run" result="completed" time="0" timestamp="2026-12-25T13:43:47.147" classname="Sizes/Gemm" />
    <testcase name="Square/1" value_param="128" file="gt.cc" line="7" status="run" result="completed" time="0" timestamp="2026-12-25T13:43:47.147" classname="Sizes/Gemm">
      <failure message="gt.cc:7&#x0A;Expected: (GetParam()) &lt; (100), actual: 128 vs 100" type=""><![CDATA[gt.cc:7
Expected: (GetParam()) < (100), actual: 128 vs 100]]></failure>
    </testcase>
  </testsuite>
</testsuites>
