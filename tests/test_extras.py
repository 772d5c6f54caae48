"""What a user is told when a package that an extra brings is missing or too old."""

import pytest

from otel_novaberg import UsageError
from otel_novaberg.model.errors import needs_extra


@pytest.mark.parametrize(
    ("statement", "error", "says"),
    [
        ("import not_installed", UsageError, r"not_installed.*\[serve\]"),
        ("from json.decoder import not_yet_there", UsageError, "newer release of json"),
        ("from otel_novaberg.log import not_there", ImportError, "not_there"),
    ],
)
def test_the_error_says_what_to_install_unless_the_fault_is_ours(statement, error, says):
    with pytest.raises(error, match=says), needs_extra("serve"):
        exec(statement)
