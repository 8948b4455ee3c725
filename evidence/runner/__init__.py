"""Loading suites, measuring their scenarios and controls, and making a record of each."""
