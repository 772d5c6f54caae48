"""The pages for review queues, judgements, cases and contract figures."""

import re
import secrets
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from starlette.exceptions import HTTPException
from starlette.responses import Response

from otel_novaberg.contracts import cases, reports
from otel_novaberg.contracts.judgement import UNCONFIRMED, Judgement, ReviewAction, own_fields
from otel_novaberg.contracts.values import Json, value_digest
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import OperatorPair, Pair
from otel_novaberg.support.formatting import exactly, text_or_json
from otel_novaberg.web.cases.correction_form import changes_in, controls_of, entries_in, name_prefix
from otel_novaberg.web.page import signing
from otel_novaberg.web.page.frame import Visit

_SHOWN_OF_A_QUEUE = 20
_MOST_PASSAGES = 50
_PREVIEW = "preview"

# The forms of corrections that wait for their reviewer's confirmation, each under a key. A preview that is reached by a
# redirect survives Back and a reload, which the answer to a POST would not.
Drafts = deque[tuple[str, Mapping[str, str]]]


def queues(visit: Visit) -> Response:
    store, pair, contract = visit.runtime.store, _shown_pair(visit), visit.query.get("contract") or None
    sizes = reports.queue_sizes(store, pair)
    queued_in_all = sum((reports.queue_sizes(store, None) if pair and len(visit.menu.pairs) > 1 else sizes).values())
    compensations = reports.open_compensations(store, pair, contract)
    owed = reports.open_compensations(store, pair, None) if contract else compensations
    return _render(
        visit,
        "queues",
        contract=contract,
        sizes=sizes,
        elsewhere=queued_in_all - sum(sizes.values()),
        steps=[_card(found) for found in reports.queue(store, pair, contract, _SHOWN_OF_A_QUEUE)],
        compensations=compensations,
        owed_in_other_tabs=len(owed) - len(compensations),
        decided=_card(_judgement(visit, name)) if (name := visit.query.get("decided")) else None,
    )


def judgement(visit: Visit, drafts: Drafts) -> Response:
    """Show one judgement, and with a draft what its correction would save."""
    found = _judgement(visit, visit.query.get("id", ""))
    draft = dict(drafts.copy()).get(visit.query.get("draft", ""), {})
    if (draft.get("id"), draft.get("revision")) != (found.id, str(found.revision)):
        outdated = "This preview is out of date. Here is the judgement as it is saved now."
        return _show_judgement(visit, found, notice=outdated if "draft" in visit.query else None)
    visit, prefix = replace(visit, form=draft), name_prefix(found.id, found.revision)
    entries = entries_in(draft, prefix)
    by, changes = signing.signature(visit, f"{prefix}note"), changes_in(entries, found)
    after = cases.preview_review(visit.runtime, found, ReviewAction.CORRECT, by, changes, found.revision)
    preview = {
        "digest": value_digest(changes),
        "changed": {name: value for name, value in after.result.items() if value != found.result.get(name)},
        "caveat": UNCONFIRMED if after.unconfirmed else None,
    }
    return _show_judgement(visit, found, entries, preview=preview)


def decide(visit: Visit, drafts: Drafts) -> Response:
    """Save a verdict. A correction is saved only once the reviewer has seen a preview of these very changes."""
    form = visit.form
    found, verdict = _judgement(visit, form.get("id", "")), form.get("verdict", "")
    entries: dict[str, str] = {}
    kept = {name: visit.query.get(name) for name in ("contract", "scope")}
    try:
        if not (revision := form.get("revision", "")).isdecimal() or len(revision) > 9:
            raise UsageError("Nothing was saved, as the form names no revision. Load the page again.")
        entries = entries_in(form, prefix := name_prefix(found.id, revision))
        touched = [control.field.name for control in controls_of(found) if control.changed_in(entries)]
        is_correction = verdict in (ReviewAction.CORRECT, _PREVIEW)
        if touched and not is_correction:
            raise UsageError(
                f"Nothing was saved. You changed {', '.join(touched)}: save that as a correction, or take it back."
            )
        by = signing.signature(visit, f"{prefix}note")
        changes = changes_in(entries, found) if is_correction else None
        if changes is not None and (verdict == _PREVIEW or entries.get("previewed") != value_digest(changes)):
            cases.preview_review(visit.runtime, found, ReviewAction.CORRECT, by, changes, int(revision))
            drafts.append((key := secrets.token_hex(8), form))
            return visit.redirect("/judgement", id=found.id, draft=key, **kept, **_named(visit))
        cases.submit_review(visit.runtime, found, verdict, by, changes, int(revision))
    except UsageError as error:
        return _show_judgement(visit, _judgement(visit, found.id), entries, problem=str(error))
    if _shown_pair(visit) and not _named_pair(visit):
        visit = _as_owner(visit, found)
    return signing.with_name_cookie(visit, visit.redirect("/review", decided=found.id, **kept))


def close_compensation(visit: Visit) -> Response:
    by = signing.signature(visit, f"{visit.form.get('id')}.note")
    closed = cases.compensate(visit.runtime, visit.form.get("id", ""), None, by)
    if ((done := closed["done"])["name"], done["note"]) != (by.name, by.note):
        lost = f" Your note was not saved: {by.note}" if by.note else ""
        raise HTTPException(409, f"{done['name']} had marked this as done already, so nothing was saved.{lost}")
    owner = {"user": closed["user_id"], "character": closed["character_id"]}
    return signing.with_name_cookie(visit, visit.redirect("/case", id=closed["case"], **owner))


def latest_cases(visit: Visit) -> Response:
    found = reports.latest_cases(visit.runtime.store, _shown_pair(visit))
    return _render(visit, "cases", cases=found, more=len(found) == reports.DEFAULT_LIMIT)


def case(visit: Visit) -> Response:
    if not (case_id := visit.query.get("id", "")):
        return visit.redirect("/cases")
    if not (chain := cases.visible_chain(visit.runtime, case_id, pair := _named_pair(visit))):
        raise HTTPException(404, f"There is no case {case_id!r}{' for this pair' if pair else ''}.")
    steps = [_card(found) for found in chain]
    visit = _as_owner(visit, chain[0])
    return _render(visit, "case", case=case_id, steps=steps, compensations=reports.compensation_reports(chain))


def contracts(visit: Visit) -> Response:
    return _render(visit, "contracts", versions=reports.contract_versions(visit.runtime.store))


def _show_judgement(
    visit: Visit,
    found: Judgement,
    entries: Mapping[str, str] | None = None,
    *,
    preview: Json | None = None,
    problem: str | None = None,
    notice: str | None = None,
) -> Response:
    step = _card(found) | {"entries": entries or {}, "preview": preview}
    status = 400 if problem else 200
    return _render(_as_owner(visit, found), "judgement", status=status, step=step, problem=problem, notice=notice)


def _render(visit: Visit, template: str, *, status: int = 200, **values: object) -> Response:
    shared = {"reviewer": signing.known_name(visit), "everyone": not _shown_pair(visit), "named": _named(visit)}
    return visit.render(f"cases/{template}.html", status, **shared, **values)


def _card(found: Judgement) -> Json:
    evidence = found.result.get("evidence")
    passages = [str(passage) for passage in evidence[:_MOST_PASSAGES]] if isinstance(evidence, list) else []
    return reports.step_report(found) | {
        "own": own_fields(found.result),
        "first_own": own_fields(found.proposed),
        "lines": [(path, _split_at_citations(text, passages)) for path, text in _flattened(found.input, "")],
        "controls": controls_of(found),
        "reviewers": found.reviewers,
        "prefix": name_prefix(found.id, found.revision),
        "entries": {},
        "preview": None,
    }


def _judgement(visit: Visit, judgement_id: str) -> Judgement:
    try:
        found = cases.find_judgement(visit.runtime, judgement_id or "-", None)
    except cases.NotFound:
        raise HTTPException(404, "There is no such judgement.") from None
    if _shown_pair(visit) and _named_pair(visit) and found.pair not in (None, visit.pair):
        raise HTTPException(404, "This pair has no such judgement.")
    return found


def _shown_pair(visit: Visit) -> Pair | None:
    """Return the pair whose queues are shown, or None for all pairs."""
    return visit.pair if visit.pair.user_id and visit.query.get("scope") != "all" else None


def _named_pair(visit: Visit) -> Pair | None:
    return OperatorPair(*visit.pair) if visit.query.get("user") else None


def _named(visit: Visit) -> dict[str, str | None]:
    """Return the pair as the address names it. A form must not name the pair that merely was last active."""
    return {half: visit.query.get(half) for half in ("user", "character")}


def _as_owner(visit: Visit, found: Judgement) -> Visit:
    """Return the visit with the judgement's pair in its heading and links."""
    return replace(visit, pair=found.pair or visit.pair)


def _flattened(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _flattened(item, f"{path}.{key}" if path else key)
    else:
        yield path, exactly(value) if isinstance(value, list) else text_or_json(value)


def _split_at_citations(text: str, passages: Sequence[str]) -> list[tuple[str, bool]]:
    """Split *text* into pieces, and say of each whether it is one of the cited *passages*."""
    longest_first = sorted(filter(str.strip, passages), key=len, reverse=True)
    if not (pattern := "|".join(r"\s+".join(map(re.escape, passage.split())) for passage in longest_first)):
        return [(text, False)]
    pieces = re.split(f"({pattern})", text, flags=re.IGNORECASE)
    return [(piece, place % 2 == 1) for place, piece in enumerate(pieces) if piece]
