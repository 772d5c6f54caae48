from tests.export.support import flaky  # noqa: F401
