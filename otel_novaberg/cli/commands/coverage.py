from otel_novaberg.cli.options import NO_DATA_HINT, Options
from otel_novaberg.cli.output import show_json, tell
from otel_novaberg.cli.tables import show_coverage
from otel_novaberg.model.record import NO_PAIR
from otel_novaberg.turns.coverage import coverage_of


def command(options: Options) -> None:
    """Show which nodes write, and which are silent."""
    with options.opened() as runtime:
        pair = options.chosen_pair(runtime.store)
        coverage = coverage_of(runtime.store, pair or NO_PAIR)
    if options.as_json:
        show_json(coverage)
    elif coverage["turns"]:
        show_coverage(coverage)
    else:
        tell(f"There is no conversation turn{' of this pair' if pair else ''}. {NO_DATA_HINT}")
