"""Tells whether scores fell where a rule applied. A rule can move its quantity and still make things worse."""

from dataclasses import replace

from otel_novaberg.model.record import readable_by
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.trials import Draw, ScoreEffect
from otel_novaberg.store.store import Store
from otel_novaberg.support.significance import Sample, compare_means
from otel_novaberg.support.times import EPOCH

_ENOUGH_SCORES = 10  # on each side


def with_scores(store: Store, rule: Intention, holdout: float) -> Intention:
    """Return *rule* with the scores of its trial counted anew, as a score may come days after its turn."""
    if rule.trial is None or not holdout:
        return rule
    applied, withheld = (str(Draw(rule.id, side, round(1 - holdout, 6))) for side in (True, False))
    since = (rule.progress.stakes and rule.progress.stakes.since) or EPOCH
    rows = store.query(
        "reflection/trial_scores", **readable_by(rule.pair), applied=applied, withheld=withheld, since=since
    )
    samples = {(row["name"], bool(row["applied"])): Sample(row["size"], row["total"], row["squares"]) for row in rows}
    scores = []
    for name in dict.fromkeys(name for name, _ in samples):
        without, with_it = (samples.get((name, side), Sample()) for side in (False, True))
        if min(without.size, with_it.size) >= _ENOUGH_SCORES:
            low, high, _ = compare_means(without, with_it)
            scores.append(ScoreEffect(name=name, effect=with_it.mean - without.mean, low=low, high=high))
    return replace(rule, trial=replace(rule.trial, scores=tuple(scores))) if scores else rule
