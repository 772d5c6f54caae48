from typing import Annotated

import typer

from otel_novaberg.cli.case_tables import show_case, show_cases
from otel_novaberg.cli.options import Options
from otel_novaberg.cli.output import show_json
from otel_novaberg.contracts import cases, reports


def command(
    options: Options,
    case_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Left out: list the latest cases.")] = None,
) -> None:
    """Show a case's chain of judgements, with what is stale or waiting."""
    pair = options.named_pair()
    with options.opened() as runtime:
        if case_id is None:
            latest = reports.latest_cases(runtime.store, pair)
            return show_json(latest) if options.as_json else show_cases(latest, runtime.settings.zone)
        case = reports.case_report(case_id, cases.known_chain(runtime, case_id, pair))
    return show_json(case) if options.as_json else show_case(case)
