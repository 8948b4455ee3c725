"""What a person or a CI service reads.

`model.Report` derives everything that is said about a run, and `records.ReportedRecord` everything
about one record. `terminal`, `markdown`, `html` and `ci` only lay that out and escape it.
"""
