"""The checks of `doctor` on what is recorded: silent nodes, keys that are never read, and turns without a pair."""

from otel_novaberg.maintenance.check import Check, Status
from otel_novaberg.model.profile import Profile
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store

_RECENT_RUNS = 50
_RECENT_TURNS = 20
# A node may well have nothing to choose once or twice.
_ENOUGH_RUNS = 3


def check_silent_nodes(store: Store) -> Check:
    if not (rows := store.query("doctor/nodes", turns=_RECENT_TURNS, **store.query("doctor/since")[0])):
        return Check(Status.OK, "No conversation turn has ended yet.")
    if not (silent := [row for row in rows if not row["recorded"]]):
        return Check(Status.OK, "Each node that recent turns needed has rows.")
    names = ", ".join(f"{row['node']} (0 of {row['turns']})" for row in silent)
    advice = (
        "Run the graph that log.instrument returned. If a node was renamed or removed, "
        "give the profile its new name as an alias, or take it out of the profile's paths."
    )
    return Check(Status.PROBLEM, f"No row in the last turns that needed it: {names}.", advice, silent)


def check_profile_paths(store: Store, profile: Profile) -> Check:
    runs = {row["node"]: row for row in store.query("doctor/choices", runs=_RECENT_RUNS)}
    unread = [
        {"node": name, "key": key, "path": path, "runs": runs[name]["runs"]}
        for name, node in profile.nodes.items()
        for key, path in node.choice.items()
        if name in runs and key not in runs[name]["chosen"]
    ]
    if not (unread := unread + _unread_by_code(profile, runs)):
        return Check(Status.OK, f"Each choice of the profile {profile.name!r} has had a value where its node ran.")
    names = ", ".join(
        f"{one['node']}.{one['key']} ({one['path'] or 'read by code'}; 0 of {one['runs']})" for one in unread
    )
    return Check(
        Status.PROBLEM if any(one["path"] and one["runs"] >= _ENOUGH_RUNS for one in unread) else Status.WARNING,
        f"No real value in the node's last runs: {names}.",
        "Compare the profile with what the node returns now: a key of the state may have been renamed.",
        unread,
    )


def _unread_by_code(profile: Profile, runs: dict[str, Row]) -> list[Row]:
    """Return the dimensions that a `read` function names but that never have a value. Such code declares no keys."""
    chosen = {key for row in runs.values() for key in row["chosen"]}
    return [
        {"node": name, "key": key, "path": None, "runs": runs[name]["runs"]}
        for name, node in profile.nodes.items()
        if node.read and name in runs and runs[name]["runs"] >= _RECENT_TURNS
        for key in runs[name]["named"]
        if key in profile.dimensions and key not in chosen
    ]


def check_pairs(store: Store, profile: Profile) -> Check:
    row = store.query("doctor/pairs", turns=_RECENT_RUNS)[0]
    if not row["unpaired"]:
        return Check(Status.OK, "Each recent turn has a pair.")
    source = " and ".join(profile.pair) + " in the state" if profile.pair else "user_id or thread_id in the config"
    return Check(
        Status.PROBLEM if row["unpaired"] == row["turns"] else Status.WARNING,
        f"{row['unpaired']} of the last {row['turns']} turns have no pair, so no search or reflection sees them.",
        f"That is right for a background job. Else the run needs {source}, or pair= for log.instrument or log.turn.",
        [row],
    )
