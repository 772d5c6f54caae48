"""Copies each swallowed fault to the file that TEST_FAULTS_FILE names, where tests/conftest.py looks for it.

Python imports a module of this name when it starts, so this also runs in the processes that a test starts.
"""

import json
import logging
import os
import resource
import sys
import traceback

_FILE = os.environ["TEST_FAULTS_FILE"]


def _is_fault(record):
    if record.name == "opentelemetry.context":  # its own guard swallows a context that we detach out of order
        return True
    problem, error = record.args
    # A warning without an exception is advice, and a store that does not answer is no fault of ours.
    return problem.startswith("Internal fault") or (error and not error.startswith(" (StoreUnavailable"))


def _copy_fault(record):
    # A test that plays a full disk by capping the size of files has to read the warnings of that process itself.
    if _is_fault(record) and resource.getrlimit(resource.RLIMIT_FSIZE)[0] == resource.RLIM_INFINITY:
        fault = {"message": record.getMessage(), "traceback": traceback.format_exc()}
        with open(_FILE, "a") as file:  # noqa: PTH123
            file.write(json.dumps(fault) + "\n")
    return True


# A filter, because a handler would keep Python from printing the warnings of a process that has none.
for _name in ("otel_novaberg", "opentelemetry.context"):
    logging.getLogger(_name).addFilter(_copy_fault)

# Old releases of chDB need pyarrow, which the engine keeps them from importing. So they are imported before it starts.
if os.environ.get("TEST_CLICKHOUSE_RELEASE") and "otel_novaberg.store.engine" in sys.orig_argv:
    import chdb  # noqa: F401
