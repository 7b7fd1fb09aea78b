"""Drives a task that has `input`. The model's calls take the same pipeline as direct ones."""
