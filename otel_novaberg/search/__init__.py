"""`pipeline_search`: from a question to an answer.

1. `query` has the one type of a query. A question becomes one by `forms`, or by the host's model in `model_reader`.
2. `evidence` has the `query` package compile it, and ClickHouse count.
3. `gaps` says whether the log can tell, `render` words the answer, and `describe` says what was counted.

`searcher` runs these steps within a deadline.
"""
