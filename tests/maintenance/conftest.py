from tests.spool.support import flaky  # noqa: F401
from tests.support.erasing import quick_erasures  # noqa: F401
