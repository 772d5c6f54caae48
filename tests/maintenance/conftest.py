from tests.spool.support import flaky  # noqa: F401
