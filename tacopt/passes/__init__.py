"""One module per pass, the pass manager and the pipelines."""
