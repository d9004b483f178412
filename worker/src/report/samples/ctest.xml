<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="10"
	failures="4"
	disabled="1"
	skipped="4"
	hostname=""
	time="0"
	timestamp="2026-12-25T13:43:47"
	>
	<testcase name="conv" classname="conv" time="0.00144636" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="gemm" classname="gemm" time="0.0011477" status="fail">
		<failure message=""/>
		<system-out>checking
33[31mwrong result33[0m at 3
</system-out>
	</testcase>
	<testcase name="hang" classname="hang" time="0.201421" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="crash" classname="crash" time="0.00151132" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="no_gpu" classname="no_gpu" time="0.00124153" status="notrun">
		<skipped message="SKIP_RETURN_CODE=77"/>
		<system-out></system-out>
	</testcase>
	<testcase name="no_device" classname="no_device" time="0.00122857" status="notrun">
		<skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>
		<system-out>no device
</system-out>
	</testcase>
	<testcase name="off" classname="off" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="never_built" classname="never_built" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: missing_program</system-out>
	</testcase>
	<testcase name="setup" classname="setup" time="0.00145407" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="after_setup" classname="after_setup" time="0" status="notrun">
		<skipped message="Fixture dependency failed"/>
		<system-out>Failed test dependencies: setup</system-out>
	</testcase>
</testsuite>
