"""The checks of `doctor`, and the report on retention."""
