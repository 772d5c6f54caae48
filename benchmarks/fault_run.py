"""Records from several processes while they and the engine are killed, stopped and restarted, then recounts.

    python -m benchmarks.fault_run [--faults 200] [--records 100000] [--writers 4] [--seed 0]

A record is owed once the call that made it has returned. The seed fixes the faults' order and delays, not what each
of them happens to hit. Exits with 1 if a record is lost or doubled.
"""

import argparse
import json
import logging
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress

from otel_novaberg import connect
from otel_novaberg.model.errors import StoreError
from otel_novaberg.model.settings import Settings
from otel_novaberg.store.embedded import EnginePool, engine_status, stop_engine
from otel_novaberg.store.location import locate

RECORDS_A_TURN = 10
# The writers spread each share of their records over this time, and a fault falls somewhere within it.
STEP_SECONDS = 0.8
FLUSH_EVERY = 40
PATIENCE_SECONDS = 300

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["otel_novaberg.log"])


def write(store, writer, life, owed, allowed, pause_seconds):
    logging.getLogger("otel_novaberg").setLevel(logging.ERROR)
    log = connect(store)
    while multiprocessing.parent_process().is_alive():
        time.sleep(pause_seconds)
        if (number := owed[writer]) < allowed.value:
            choice = {"writer": writer, "life": life, "number": number}
            log.decision("node", choice, turn_id=f"{number // RECORDS_A_TURN}", pair=(f"user-{writer}", "bot"))
            owed[writer] = number + 1
            if number % FLUSH_EVERY == 0:
                log.flush(0.02)  # so that a fault often meets a batch on its way


class Run:
    def __init__(self, store, writers, pause_seconds, seed):
        self.store = store
        self.chance = random.Random(seed)
        self.location = locate(Settings(store=store))
        self.pool = EnginePool(self.location.home)
        self.pause_seconds = pause_seconds
        # Without locks, which a killed process would take with it.
        self.counts = _PROCESSES.RawArray("q", writers)
        self.allowed = _PROCESSES.RawValue("q", 0)
        self.owed = set()
        self.lives = [0] * writers
        self.firsts = [0] * writers
        self.processes = [self.start_writer(writer) for writer in range(writers)]

    def start_writer(self, writer):
        arguments = (self.store, writer, self.lives[writer], self.counts, self.allowed, self.pause_seconds)
        process = _PROCESSES.Process(target=write, args=arguments, daemon=True)
        process.start()
        return process

    def end_writer(self, writer):
        process = self.processes[writer]
        process.kill()
        process.join()
        if process.exitcode != -signal.SIGKILL:
            raise RuntimeError(f"A writer ended by itself, with {process.exitcode}.")
        self.owed |= {(writer, self.lives[writer], n) for n in range(self.firsts[writer], self.counts[writer])}
        self.firsts[writer] = self.counts[writer]
        self.lives[writer] += 1

    def engine_pid(self):
        """Waits for the writers to start an engine, so that each fault finds one."""
        return wait_for(lambda: engine_status(self.pool), "an engine")["pid"]

    def kill_writer(self, pid, writer=None):
        writer = self.chance.randrange(len(self.processes)) if writer is None else writer
        self.end_writer(writer)
        self.processes[writer] = self.start_writer(writer)

    def kill_engine(self, pid):
        os.kill(pid, signal.SIGKILL)

    def kill_all(self, pid):
        self.kill_engine(pid)
        for writer in range(len(self.processes)):
            self.kill_writer(pid, writer)

    def restart_engine(self, pid):
        stop_engine(self.pool)
        wait_for(lambda: (engine_status(self.pool) or {}).get("pid") != pid, "the engine's end")

    def freeze_engine(self, pid):
        os.kill(pid, signal.SIGSTOP)
        try:
            time.sleep(self.chance.uniform(0.2, 1.5))
            self.kill_writer(pid)
        finally:
            os.kill(pid, signal.SIGCONT)

    def keep_engine_down(self, pid):
        with self.location.lock("engine-start"):
            self.kill_engine(pid)
            time.sleep(self.chance.uniform(0.2, 1.5))


FAULTS = (
    *[Run.kill_writer] * 3,
    *(Run.kill_engine, Run.kill_all, Run.restart_engine, Run.freeze_engine, Run.keep_engine_down),
)


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(StoreError):
            if result := condition():
                return result
        time.sleep(0.02)
    raise TimeoutError(f"Waited in vain for {what}.")


def fault_run(store, *, faults, records, writers, seed):
    share = records // writers
    run = Run(store, writers, STEP_SECONDS * faults / share, seed)
    # Each kind comes as often as it is listed, however short the run.
    plan = [FAULTS[step % len(FAULTS)] for step in range(faults)]
    run.chance.shuffle(plan)
    try:
        for step, fault in enumerate(plan, 1):
            pid = run.engine_pid()
            run.allowed.value = share * step // faults
            time.sleep(run.chance.uniform(0, STEP_SECONDS))
            fault(run, pid)
            print(f"{step}/{faults} {fault.__name__}, {sum(run.counts):,} records", file=sys.stderr)
        wait_for(lambda: min(run.counts) == share, "the writers")
    finally:
        for writer in range(writers):
            run.end_writer(writer)
    return {"faults": dict(Counter(fault.__name__ for fault in plan)), **recount(store, run.owed)}


def recount(store, owed):
    with connect(store) as log:
        flushed = log.flush(PATIENCE_SECONDS)
        ask = log.runtime.store.owner_sql
        rows = ask("SELECT choice['writer'] AS w, choice['life'] AS l, choice['number'] AS n FROM records")
        turns = {(row["user_id"], row["turn_id"]) for row in ask("SELECT user_id, turn_id FROM turns")}
        losses = ask("SELECT cause, sum(records) AS n FROM losses GROUP BY cause")
    stored = Counter((int(row["w"]), int(row["l"]), int(row["n"])) for row in rows)
    return {
        "flushed": flushed,
        "owed": len(owed),
        "lost": len(owed - stored.keys()),
        "doubled": sum(times > 1 for times in stored.values()),
        "turns_lost": len({(f"user-{writer}", f"{n // RECORDS_A_TURN}") for writer, _, n in owed} - turns),
        "stored_as_the_writer_died": len(stored.keys() - owed),
        "counted_losses": {row["cause"]: row["n"] for row in losses},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for option, default in {"faults": 200, "records": 100_000, "writers": 4, "seed": 0}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        result = fault_run(folder, **vars(parser.parse_args()))
    print(json.dumps(result, indent=2))
    sys.exit(bool(result["lost"] or result["doubled"] or result["turns_lost"] or not result["flushed"]))


if __name__ == "__main__":
    main()
