"""Mixed load under faults, and then a check of each promise. docs/testing.md describes it."""
