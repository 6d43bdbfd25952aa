"""The GitHub App's jobs: fetch revisions, run the pipeline, publish checks and fix pull requests."""
