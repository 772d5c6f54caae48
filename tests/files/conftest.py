import pytest

from tests.support.erasing import quick_erasures  # noqa: F401


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def written(data, name="log.csv"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / name

    return written
