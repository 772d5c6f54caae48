"""Runs a permit case in processes that note each model call in a diary, and can be killed on the way.

Each line of input is a JSON list: for each process to fork, the point at which it dies. The answer is their exit codes.
"""

import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

from examples.permit import cases, model, office
from otel_novaberg import connect


def run(store, folder, fatal):
    def reached(point):
        if point == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    def judge(task):
        reached(f"before {task.contract.name}")
        with (folder / "diary").open("a") as diary:
            print(task.contract.name, file=diary)
        return model.answer(task)

    class Mortal(office.Office):
        def send_request(self, action):
            super().send_request(action)
            reached("after the letter")

    with connect(store, office.PROFILE) as log:
        assert Mortal(log, folder / "outbox", judge).run("killed", **cases.CLEAR).step == "notice"


if __name__ == "__main__":
    fork = multiprocessing.get_context("fork").Process
    for line in sys.stdin:
        clerks = [fork(target=run, args=(sys.argv[1], Path(sys.argv[2]), fatal)) for fatal in json.loads(line)]
        for process in clerks:
            process.start()
        print([process.join() or process.exitcode for process in clerks], flush=True)
