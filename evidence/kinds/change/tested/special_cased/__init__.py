"""The `special-cased` advisory: new code that is fitted to the values in its tests.

`cases` reads what the tests call and expect, and `branches` which constants the code compares with.
`inputs` finds a branch that is there for one test's input, and `answers` a function that gives a
test's answer whatever its input. `values` tells sample data from a constant with a real use.
`disguised` weighs a function whose results were seen to change only at the inputs of its tests.
"""
