"""The GitHub Action: fetch the change, run the pipeline, write the summary, annotations and outputs."""
