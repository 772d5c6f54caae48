"""The page's section for judgement contracts: review queues, cases, and each contract's figures."""

from collections import deque
from functools import partial

from starlette.routing import Route

from otel_novaberg.runtime import Runtime
from otel_novaberg.web.cases import views
from otel_novaberg.web.page.frame import page

_MOST_DRAFTS = 64


def routes(runtime: Runtime) -> list[Route]:
    drafts: views.Drafts = deque(maxlen=_MOST_DRAFTS)
    return [
        page("/review", views.queues, runtime),
        page("/review", partial(views.decide, drafts=drafts), runtime, method="POST"),
        page("/judgement", partial(views.judgement, drafts=drafts), runtime),
        page("/compensation", views.close_compensation, runtime, method="POST"),
        page("/cases", views.latest_cases, runtime),
        page("/case", views.case, runtime),
        page("/contracts", views.contracts, runtime),
    ]
