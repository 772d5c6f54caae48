from datetime import UTC, datetime
from typing import Annotated

import typer

from otel_novaberg.cli import intention_tables
from otel_novaberg.cli.options import Options
from otel_novaberg.cli.output import counted, percent, show, show_json, tell
from otel_novaberg.model.record import NO_PAIR
from otel_novaberg.reflection import topics


def command(
    options: Options,
    everything: Annotated[bool, typer.Option("--all", help="Also list known and acknowledged topics.")] = False,
    acknowledge: Annotated[str | None, typer.Option(metavar="ID", help="Mark this topic as taken up.")] = None,
) -> None:
    """List the subjects that the agent should read up on, and the share that it already knew."""
    with options.opened() as runtime:
        pair = options.chosen_pair(runtime.store) or NO_PAIR
        if acknowledge is not None:
            topic = topics.acknowledge(runtime.store, pair, acknowledge, datetime.now(UTC))
            tell(f"The topic {topic.id} is {topic.status}.")
        listed = [
            topic for topic in topics.of_pair(runtime.store, pair) if everything or topic.status == topics.WAITING
        ]
        gate = topics.filter_rate(runtime.store, pair)
    if options.as_json:
        return show_json({**gate, "topics": listed})
    if listed:
        intention_tables.show_topics(listed)
        show("")
    elif gate["proposed"]:
        show("No topic waits. --all lists the others.")
    else:
        return show("There is no topic. `otel-novaberg reflect` forms one when objections on a subject recur.")
    if gate["judged"]:
        share = percent(gate["filtered_share"])
        show(f"Filtered as known: {share} ({gate['filtered']:,} of {counted(gate['judged'], 'topic')}).")
    if unjudged := gate["proposed"] - gate["judged"]:
        show(f"Not compared with what the agent knows, as reflection had no source: {counted(unjudged, 'topic')}.")
    return None
