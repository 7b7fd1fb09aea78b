"""Bad input for each parser that is ours. docs/testing.md says how to run these for longer."""
