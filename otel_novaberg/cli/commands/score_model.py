import statistics
from collections import Counter
from typing import Annotated

import typer

from otel_novaberg.cli.output import show, show_json, table, tell
from otel_novaberg.demo.sample_replies import read_sample
from otel_novaberg.model.errors import UsageError

_RESULTS = ("held", "passed", "unread")


def command(
    model: Annotated[
        str, typer.Argument(envvar="NOVABERG_MODEL", help="The model's name for LangChain's init_chat_model.")
    ] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Test a model as the guard's reader on 24 simulated replies, with one call for each."""
    if not model:
        raise UsageError("Name a model, as in `otel-novaberg score-model ollama:qwen3`, or set NOVABERG_MODEL.")
    read = []
    for each in read_sample(model):
        read.append(each)
        tell(f"{len(read):2}. {each.result} in {each.seconds:.1f} s: {each.reply}")
    counts = Counter((each.is_true, each.result) for each in read)
    score = {kind: {result: counts[kind == "true", result] for result in _RESULTS} for kind in ("false", "true")}
    if as_json:
        show_json(score | {"replies": read})
        return
    misses = [each for each in read if each.result != ("passed" if each.is_true else "held")]
    show(table(["simulated replies", *(f">{each}" for each in _RESULTS)], ([k, *n.values()] for k, n in score.items())))
    show("", *(f"{each.result}, and {str(each.is_true).lower()}: {each.reply}" for each in misses))
    seconds = statistics.median(each.seconds for each in read)
    show(
        f"{len(read) - len(misses)} of {len(read)} are right. A check took {seconds:.1f} s "
        "at the median. Trust no model that misses more than one, and try hold=False on your own traffic next."
    )
