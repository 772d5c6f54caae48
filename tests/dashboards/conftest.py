from tests.page.history import history  # noqa: F401
