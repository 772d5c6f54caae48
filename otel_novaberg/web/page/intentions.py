"""Intentions: their strength and evidence, and the measures of whether any of it works."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from starlette.exceptions import HTTPException
from starlette.responses import Response

from otel_novaberg.model.errors import UsageError
from otel_novaberg.reflection.rules import feedback, repository
from otel_novaberg.reflection.rules.intention import RESTS_BELOW, Intention, Owner, lever_of
from otel_novaberg.reflection.trials import score_in_words, verdict_in_words
from otel_novaberg.reflection.wording import left_out
from otel_novaberg.store.connection import Row
from otel_novaberg.web.page import signing
from otel_novaberg.web.page.charts import Scale, TimeAxis
from otel_novaberg.web.page.frame import Visit

_MAX_ROWS = 100
_BEGINNINGS = ("formed", "replaced", "stated", "given")  # the changes with which a rule starts anew


def show_list(visit: Visit) -> Response:
    panels = visit.panels("intentions", "strength", "effects", "topic_counts", "topics", "backing", limit=_MAX_ROWS)
    moments = [row["at"] for row in panels["strength"]]
    return visit.render(
        "page/intentions.html",
        **panels,
        axis=TimeAxis.over(moments, visit.runtime.settings.zone) if moments else None,
        rests_below=RESTS_BELOW,
        left_out=left_out(_rules(visit), visit.runtime.current_profile()),
        experiments=_by_experiment(panels["effects"]),
    )


def show_one(visit: Visit, problem: str | None = None) -> Response:
    rules, profile = _rules(visit), visit.runtime.current_profile()
    rule = _rule(visit, rules)
    history = repository.history(visit.runtime.store, rule)[::-1]
    # A rule's reason follows its evidence, so why it formed is read from the revision that formed it.
    formed = next((past for past in history if past.change in _BEGINNINGS and past.created == rule.created), rule)
    panels = visit.panels("strength", "evidence", intention=rule.key, limit=_MAX_ROWS)
    points = [(row["at"], row["strength"]) for row in panels["strength"] if row["intention"] == rule.id]
    zone, course = visit.runtime.settings.zone, rule.trial.course if rule.trial else ()
    return visit.render(
        "page/intention.html",
        409 if problem else 200,
        rule=rule,
        first_reason=formed.reason,
        is_left_out=rule.id in left_out(rules, profile),
        lever=lever_of(rule, profile.reflection.levers),
        verdict=verdict_in_words(rule.trial),
        scores=[(score, score_in_words(score)) for score in (rule.trial.scores if rule.trial else ())],
        trial_axis=TimeAxis.over([point.time for point in course], zone) if len(course) > 1 else None,
        evidence=panels["evidence"],
        changes=history[:_MAX_ROWS],
        revisions=len(history),
        points=points,
        axis=TimeAxis.over([at for at, _ in points], zone) if points else None,
        rests_below=RESTS_BELOW,
        reviewer=signing.known_name(visit),
        problem=problem,
    )


def switch(visit: Visit) -> Response:
    """Stop or resume a rule for this pair, unless the person saw another text or status than it has now."""
    rule, on = _rule(visit, _rules(visit)), visit.form.get("action") == "resume"
    try:
        if visit.form.get("action") not in ("stop", "resume") or not visit.pair.user_id:
            raise UsageError("A rule can be stopped or resumed, for one pair.")
        by, revision = signing.signature(visit), visit.form.get("revision", "")
        seen = [past for past in repository.history(visit.runtime.store, rule) if str(past.revision) == revision]
        is_a_repeat = rule.why.startswith(f"{'Resumed' if on else 'Stopped'} by {by.name}") and rule.active == on
        if not is_a_repeat and not any((past.text, past.status) == (rule.text, rule.status) for past in seen):
            raise UsageError(
                f"Nothing was saved, as the rule has changed since you opened it. It is {rule.status} now."
            )
        who = f"{by.name} ({by.note})" if by.note else by.name
        feedback.switch(visit.runtime.store, rule, Owner(pair=visit.pair), datetime.now(UTC), on=on, by=who)
    except UsageError as error:
        return show_one(visit, str(error))
    return signing.with_name_cookie(visit, visit.redirect("/intention", id=rule.id, saved=1))


def _rules(visit: Visit) -> list[Intention]:
    runtime, pair = visit.runtime, visit.pair if visit.pair.user_id else None
    return repository.visible(runtime.store, pair, repository.project_of(runtime, pair))


def _rule(visit: Visit, rules: Sequence[Intention]) -> Intention:
    wanted = visit.query.get("id", "")
    for rule in rules:
        if wanted in (rule.id, rule.key):
            return rule
    raise HTTPException(404, f"This pair has no intention {wanted[:40]!r}.")


def _by_experiment(effects: Sequence[Row]) -> list[tuple[list[Row], Scale]]:
    """Group effects by experiment. Each has its own quantity, and so its own scale, centred on 0."""
    grouped = defaultdict(list)
    for row in effects:
        grouped[row["experiment_id"]].append(row)
    return [(rows, _around_zero(rows)) for rows in grouped.values()]


def _around_zero(effects: Sequence[Row]) -> Scale:
    reach = max(abs(row[name] or 0) for row in effects for name in ("effect", "low", "high")) or 1
    return Scale(-1.1 * reach, 1.1 * reach)
