<?xml version="1.0" encoding="UTF-8"?>
<testsuites time="0.03">
<testsuite name="SYCL" tests="5" failures="2" skipped="1" time="0.01">
<testcase classname="SYCL.SYCL" name="empty.cpp" time="0.00">
  <failure><![CDATA[Test has no 'RUN:' line]]></failure>
</testcase>
<testcase classname="SYCL.SYCL" name="gpu.cpp" time="0.00">
  <skipped message="Missing required feature(s): gpu"/>
</testcase>
<testcase classname="SYCL.ptx" name="add.cpp" time="0.00"/>
<testcase classname="SYCL.ptx" name="tanh.cpp" time="0.00">
  <failure><![CDATA[Exit Code: 1

Command Output (stdout):
--
# RUN: at line 1
echo 'no ]]]]><![CDATA[> match' && false
# executed command: echo 'no ]]]]><![CDATA[> match'
# .---command stdout------------
# | no ]]]]><![CDATA[> match
# `-----------------------------
# executed command: false
# note: command had no output on stdout or stderr
# error: command failed with exit status: 1

--
]]></failure>
</testcase>
<testcase classname="SYCL.SYCL" name="xfail.cpp" time="0.00"/>
</testsuite>
</testsuites>
