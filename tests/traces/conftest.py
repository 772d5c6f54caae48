from tests.frameworks.conftest import calls, log, provider  # noqa: F401
