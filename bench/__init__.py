"""The test library, the model client, grading and the paired comparison."""
