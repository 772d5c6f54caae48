"""Works out which judgements of a case depend on which, which are stale, and which actions need a compensation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from otel_novaberg.contracts.judgement import Compensation, Judgement, State
from otel_novaberg.contracts.values import Json, value_digest
from otel_novaberg.support.dotted_paths import value_at

Chain = Sequence[Judgement]  # ordered by `place`


class StaleInput(Exception):
    """A step was given a result that has since been corrected, rejected or replaced."""


def basis_of(chain: Chain, step: str, reads: Iterable[str], state: object) -> tuple[tuple[str, str], ...]:
    """Return each path of *reads* that another step wrote, with the digest of what was read there."""
    basis = []
    for path in reads:
        writers = _writers(chain, path)
        # In a loop, a step reads a result that depends on its own last one. That must not make it stale.
        if not writers or _depends_on(chain, writers[-1], step):
            continue
        latest, given = writers[-1], value_digest(value_at(state, path))
        current = _digest_at(latest.result, path) if latest.passed else None
        results = [writer.proposed for writer in writers]
        results += [review.corrected for writer in writers for review in writer.reviews if review.corrected]
        if given != current and any(given == _digest_at(result, path) for result in results):
            raise StaleInput(f"It was given a result of {latest.step!r} that no longer stands.")
        if current:
            basis.append((path, current))
    return tuple(basis)


def with_current(chain: Chain, judgement: Judgement) -> list[Judgement]:
    """Return the chain with *judgement*, new or stale, as its step's current one."""
    others = [other for other in chain if other.id != judgement.id]
    judgement = replace(judgement, stale_because="", place=max((other.place for other in chain), default=0) + 1)
    for index, other in enumerate(others):
        # If a new version gives the same result for the same input, it takes over the action that was done.
        alike = (other.step, other.input_digest) == (judgement.step, judgement.input_digest)
        if alike and (act := other.open_act) and act.result_digest == action_digest(judgement):
            others[index] = replace(other, acts=tuple(kept for kept in other.acts if kept is not act))
            judgement = replace(judgement, acts=(*judgement.acts, act))
    return [*others, judgement]


def with_consequences(chain: Chain, now: datetime) -> list[Judgement]:
    """Mark each judgement whose basis changed as stale, and open a compensation for each outdated action."""
    result = list(chain)
    changed = True
    while changed:  # one pass is not enough, as a step that is judged again moves behind its dependants
        changed = False
        for index, judgement in enumerate(result):
            if not judgement.stale_because and (why := _why_stale(result, judgement)):
                result[index], changed = replace(judgement, stale_because=why), True
    return [_open_compensation_if_due(judgement, now) for judgement in result]


def action_digest(judgement: Judgement) -> str:
    """Return a digest of the fields that an action depends on, which are all but confidence and evidence."""
    return value_digest({key: part for key, part in judgement.result.items() if key not in ("confidence", "evidence")})


def _why_stale(chain: Chain, judgement: Judgement) -> str:
    for path, built_on in judgement.basis:
        latest = _writers(chain, path)[-1]
        if latest.state in (State.STALE, State.REJECTED, State.REFUSED):
            return f"It is built on {latest.step!r}, which {'is' if latest.stale_because else 'was'} {latest.state}."
        if _digest_at(latest.result, path) != built_on:
            return f"It is built on a result of {latest.step!r} that has changed."
    current = next(other for other in reversed(chain) if other.step == judgement.step)
    if current.id == judgement.id:
        return ""
    return "Its input changed." if current.input_digest != judgement.input_digest else "Its contract has a new version."


def _open_compensation_if_due(judgement: Judgement, now: datetime) -> Judgement:
    if (act := judgement.open_act) is None:
        return judgement
    if judgement.stale_because:
        why = judgement.stale_because
    elif judgement.state is State.REJECTED:
        why = "It was rejected."
    elif act.result_digest != action_digest(judgement):
        why = "It was corrected."
    else:
        return judgement
    opened = replace(act, compensation=Compensation(what=act.undo, why=why, opened=now))
    return replace(judgement, acts=tuple(opened if other is act else other for other in judgement.acts))


def _writers(chain: Chain, path: str) -> list[Judgement]:
    return [judgement for judgement in chain if judgement.writes == path.partition(".")[0]]


def _depends_on(chain: Chain, judgement: Judgement, step: str) -> bool:
    seen: set[str] = set()
    waiting = [judgement]
    while waiting:
        if (next_one := waiting.pop()).step == step:
            return True
        if next_one.id not in seen:
            seen.add(next_one.id)
            waiting += [_writers(chain, path)[-1] for path, _ in next_one.basis]
    return False


def _digest_at(result: Json, path: str) -> str:
    inner = path.partition(".")[2]
    return value_digest(value_at(result, inner) if inner else result)
