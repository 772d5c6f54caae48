"""A fault that the guard swallows fails the test in which it happens, as a sample suite shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

SAMPLE = """
import subprocess, sys, threading
import pytest
from otel_novaberg import StoreUnavailable
from otel_novaberg.support.faults import never_raises, report

@never_raises
def divide():
    1 / 0

@pytest.fixture
def faulty_setup():
    divide()

@pytest.fixture
def faulty_teardown():
    yield
    divide()

def test_body():
    divide()

def test_same_fault_again():
    divide()

def test_clean():
    pass

def test_setup(faulty_setup):
    pass

def test_teardown(faulty_teardown):
    pass

def test_thread():
    thread = threading.Thread(target=divide)
    thread.start()
    thread.join()

def test_child_process():
    code = "from otel_novaberg.support.faults import never_raises; never_raises(lambda: 1 / 0)()"
    assert "Internal fault" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr

def test_reported_exception():
    report("It is left out", KeyError("key"))

def test_advice_and_outage():
    report("Name a profile")
    report("Records wait", StoreUnavailable("down"))

@pytest.mark.expects_fault("divide.*ZeroDivisionError")
def test_expected():
    divide()

@pytest.mark.expects_fault("divide")
def test_expected_but_absent():
    pass

@pytest.mark.expects_fault("divide")
def test_expected_and_another():
    divide()
    report("It is left out", KeyError("key"))
"""


def test_only_the_tests_with_an_unexpected_or_a_missing_fault_fail(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_FAULTS_FILE", os.devnull)  # or the sample's faults would fail this test too
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # they take longer to load than the sample to run
    (tmp_path / "test_sample.py").write_text(SAMPLE)
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-rA", "--rootdir", tmp_path, tmp_path]

    ran = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=300)

    assert set(re.findall(r"^(PASSED|FAILED|ERROR) \S*::test_(\w+)", ran.stdout, re.MULTILINE)) == {
        ("FAILED", "body"),
        ("FAILED", "same_fault_again"),
        ("PASSED", "clean"),
        ("FAILED", "setup"),
        ("PASSED", "teardown"),
        ("ERROR", "teardown"),
        ("FAILED", "thread"),
        ("FAILED", "child_process"),
        ("FAILED", "reported_exception"),
        ("PASSED", "advice_and_outage"),
        ("PASSED", "expected"),
        ("FAILED", "expected_but_absent"),
        ("FAILED", "expected_and_another"),
    }, ran.stdout + ran.stderr
    assert "in divide\n    1 / 0" in ran.stdout  # the traceback, which the log leaves out
