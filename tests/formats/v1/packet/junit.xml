<?xml version="1.0" encoding="utf-8"?>
<testsuites name="evidence" tests="5" failures="0" errors="0" skipped="1" time="0.276">
  <testsuite name="demo" timestamp="2026-12-26T10:17:34" tests="5" failures="0" errors="0" skipped="1" time="0.276">
    <testcase classname="demo" name="edit" time="0.212" />
    <testcase classname="demo" name="control-clean" time="0.023" />
    <testcase classname="demo" name="control-regression" time="0.000">
      <skipped type="skipped" message="skipped: there is no proof that could notice a break">skipped: there is no proof that could notice a break</skipped>
    </testcase>
    <testcase classname="demo" name="control-stale-hash" time="0.001" />
    <testcase classname="demo" name="control-out-of-scope" time="0.040" />
  </testsuite>
</testsuites>
