"""Turns, calls, failures and scores of a period. For all users, this is the overview."""

from datetime import timedelta

from starlette.responses import Response

from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns.activity import activity
from otel_novaberg.turns.attention import Attention, attention, failures_by_cause
from otel_novaberg.web.page.frame import Visit

_DAYS_DRAWN = 31


def show(visit: Visit) -> Response:
    reader = visit.turn_reader().where(visit.conditions)
    needs = in_background(  # a pair's overview has all but the failures
        lambda: (
            attention(reader, visit.runtime.profile)
            if visit.all_users
            else Attention(replies=[], unknown_outcomes=[], failures=failures_by_cause(reader))
        )
    )
    found = activity(reader, visit.period.before)
    by_day = {row["day"]: row for row in found.days}
    last = max(by_day, default=None)
    days = [last - timedelta(back) for back in range(min((last - min(by_day)).days + 1, _DAYS_DRAWN))] if last else []
    return visit.render(
        "page/activity.html",
        found=found,
        needs=needs.result(),
        conditions=reader.conditions,
        by_day=by_day,
        days=days[::-1],
    )
