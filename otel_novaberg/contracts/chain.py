"""Works out which judgements of a case depend on which, which are stale, and which actions need a compensation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from otel_novaberg.contracts.judgement import Act, Compensation, Judgement, State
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
    place = max((other.place for other in chain), default=0) + 1
    return [*others, replace(judgement, stale_because="", place=place)]


def with_consequences(chain: Chain, now: datetime) -> list[Judgement]:
    """Mark each judgement whose basis changed as stale, and open a compensation for each outdated action only."""
    result = list(chain)
    changed = True
    while changed:  # one pass is not enough, as a step that is judged again moves behind its dependants
        changed = False
        for index, judgement in enumerate(result):
            if not judgement.stale_because and (why := _why_stale(result, judgement)):
                result[index], changed = replace(judgement, stale_because=why), True
    for index, judgement in enumerate(result):
        if judgement.passed:
            result[index] = _open_compensation_if_due(result, judgement, now)
            _take_over_action(result, index)
    return [_open_compensation_if_due(result, judgement, now) for judgement in result]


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
    return _why_replaced(judgement, _current(chain, judgement.step))


def _why_replaced(judgement: Judgement, current: Judgement) -> str:
    if current.id == judgement.id:
        return ""
    return "Its input changed." if current.input_digest != judgement.input_digest else "Its contract has a new version."


def _take_over_action(chain: list[Judgement], index: int) -> None:
    """Give a judgement the action that was taken for the same input and result, unless that has been undone."""
    judgement = chain[index]
    if judgement.open_act:
        return
    for place, owner in enumerate(chain):
        if (owner.step, owner.input_digest) != (judgement.step, judgement.input_digest):
            continue
        for act in owner.acts:
            if act.result_digest == action_digest(judgement) and not (act.compensation and act.compensation.done):
                chain[place] = replace(owner, acts=tuple(other for other in owner.acts if other is not act))
                standing = replace(act, compensation=None, cancelled=act.compensation or act.cancelled)
                chain[index] = replace(judgement, acts=(*chain[index].acts, standing))
                return


def _why_outdated(chain: Chain, judgement: Judgement, act: Act) -> str:
    """Return why an action no longer stands. Being stale is not enough, as the step may get the same input again."""
    if judgement.state is State.REJECTED:
        return "It was rejected."
    if not judgement.stale_because:
        return "" if act.result_digest == action_digest(judgement) else "It was corrected."
    for earlier in _with_ancestors(chain, judgement):
        if earlier.state is State.REJECTED:
            return f"It is built on {earlier.step!r}, which was rejected."
    for path, built_on in judgement.basis:
        if (latest := _writers(chain, path)[-1]).passed and _digest_at(latest.result, path) != built_on:
            return f"It is built on a result of {latest.step!r} that has changed."
    current = _current(chain, judgement.step)
    is_undecided = current.input_digest == judgement.input_digest and current.state in (State.WAITING, State.REFUSED)
    return "" if is_undecided else _why_replaced(judgement, current)


def _open_compensation_if_due(chain: Chain, judgement: Judgement, now: datetime) -> Judgement:
    if (act := judgement.open_act) is None or not (why := _why_outdated(chain, judgement, act)):
        return judgement
    opened = replace(act, compensation=Compensation(what=act.undo, why=why, opened=now))
    return replace(judgement, acts=tuple(opened if other is act else other for other in judgement.acts))


def _writers(chain: Chain, path: str) -> list[Judgement]:
    return [judgement for judgement in chain if judgement.writes == path.partition(".")[0]]


def _current(chain: Chain, step: str) -> Judgement:
    return next(judgement for judgement in reversed(chain) if judgement.step == step)


def _depends_on(chain: Chain, judgement: Judgement, step: str) -> bool:
    return any(earlier.step == step for earlier in _with_ancestors(chain, judgement))


def _with_ancestors(chain: Chain, judgement: Judgement) -> Iterator[Judgement]:
    """Yield *judgement*, and the latest judgement of each step that it is built on, however indirectly."""
    seen: set[str] = set()
    waiting = [judgement]
    while waiting:
        if (next_one := waiting.pop()).id not in seen:
            yield next_one
            seen.add(next_one.id)
            waiting += [_writers(chain, path)[-1] for path, _ in next_one.basis]


def _digest_at(result: Json, path: str) -> str:
    inner = path.partition(".")[2]
    return value_digest(value_at(result, inner) if inner else result)
