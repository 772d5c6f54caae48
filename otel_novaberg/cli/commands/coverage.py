from otel_novaberg.cli import options
from otel_novaberg.cli.output import show_json, tell
from otel_novaberg.cli.tables import show_coverage
from otel_novaberg.model.record import NO_PAIR
from otel_novaberg.store import reports


def command(
    user: options.UserOption = None,
    character: options.CharacterOption = None,
    store: options.StoreOption = None,
    profile: options.ProfileOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show which nodes write, and which are silent."""
    with options.opened(store, profile) as runtime:
        pair = options.chosen_pair(runtime.store, user, character)
        coverage = reports.coverage(runtime.store, pair or NO_PAIR)
    if as_json:
        show_json(coverage)
    elif coverage["turns"]:
        show_coverage(coverage)
    else:
        tell(f"There is no conversation turn{' of this pair' if pair else ''}. {options.NO_DATA_HINT}")
