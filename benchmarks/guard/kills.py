"""Has eight processes refund the same 500 orders under the rule `once`, and kills them at random."""

import json
import multiprocessing
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.figures import print_table
from otel_novaberg import Action, connect

PROCESSES, ORDERS, PAIR = 8, [f"O-{number}" for number in range(500)], ("user", "shop")
SECONDS_BETWEEN_KILLS = 1.5


def work(store: str, bank: Path, next_order, times: int = 4) -> None:
    """Each order is handed out *times* in a row, so processes meet on it. *bank* lists what was really paid."""
    with connect(store, actions={"refund": Action(about="order_id", once=True)}) as log:

        @log.instrument
        def refund(order_id: str) -> str:
            time.sleep(0.02)
            with bank.open("a") as file:
                file.write(f"{order_id}\n")
            time.sleep(0.02)
            return "refunded"

        # The counter has no lock, which a kill could leave held. So an order may be handed out more often.
        while (place := next_order.value) < times * len(ORDERS):
            next_order.value = place + 1
            with log.turn(pair=PAIR):
                refund(ORDERS[place // times])


def main() -> None:
    dice, spawn, kills = random.Random(1), multiprocessing.get_context("spawn"), 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, connect(store := f"{folder}/store") as log:
        log.flush(60)
        arguments = (store, bank := Path(folder, "bank"), spawn.Value("i", 0, lock=False))

        def started():
            (process := spawn.Process(target=work, args=arguments)).start()
            return process

        workers = [started() for _ in range(PROCESSES)]
        while any(worker.is_alive() for worker in workers):
            time.sleep(dice.uniform(0, 2 * SECONDS_BETWEEN_KILLS))
            if workers[place := dice.randrange(PROCESSES)].is_alive():
                workers[place].kill()
                workers[place], kills = started(), kills + 1
        paid_at_first = set(bank.read_text().split())
        # A process that is killed before its call begins takes the order with it. A real queue would deliver it again.
        work(store, bank, spawn.Value("i", 0, lock=False), times=1)
        paid = Counter(bank.read_text().split())
        audit = [sys.executable, "-m", "otel_novaberg", "audit", "--json", "--store", store]
        findings = json.loads(subprocess.run(audit, capture_output=True, check=True).stdout)["findings"]
    unknown = {about for each in findings if each["kind"] == "unknown_outcome" for about in each["about"]}
    figures = {
        "kills": kills,
        "orders paid": len(paid_at_first),
        "paid only in a last pass without kills": len(paid.keys() - paid_at_first),
        "paid twice": sum(count > 1 for count in paid.values()),
        "listed as unknown": len(unknown),
        "neither paid nor listed": len(set(ORDERS) - set(paid) - unknown),
    }
    print_table(tuple(figures), [tuple(figures.values())])


if __name__ == "__main__":
    main()
