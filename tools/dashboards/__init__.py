"""Generates `dashboards/` from the queries that the page runs: `python -m tools.dashboards`."""
