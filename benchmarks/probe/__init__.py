"""Model-labelled questions for `pipeline_search`, over a simulated history whose truth is known."""
