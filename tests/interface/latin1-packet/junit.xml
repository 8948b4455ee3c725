<?xml version="1.0" encoding="utf-8"?>
<testsuites name="evidence" tests="5" failures="0" errors="0" skipped="1" time="0.384">
  <testsuite name="try" timestamp="2026-12-29T04:03:53" tests="5" failures="0" errors="0" skipped="1" time="0.384">
    <testcase classname="try" name="try" time="0.232" />
    <testcase classname="try" name="control-clean" time="0.045" />
    <testcase classname="try" name="control-regression" time="0.000">
      <skipped type="skipped" message="skipped: the change touches no source file that could be broken">skipped: the change touches no source file that could be broken</skipped>
    </testcase>
    <testcase classname="try" name="control-stale-hash" time="0.001" />
    <testcase classname="try" name="control-out-of-scope" time="0.106" />
  </testsuite>
</testsuites>
