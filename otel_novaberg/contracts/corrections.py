"""Checks a person's correction: by the stored schema, and by the output's class where this process has it."""

from collections.abc import Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary

from otel_novaberg.contracts.checks import evidence_problems, schema_problems
from otel_novaberg.contracts.contract import Contract
from otel_novaberg.contracts.judgement import Judgement, State
from otel_novaberg.contracts.stored_schema import first_problem, is_complete
from otel_novaberg.contracts.values import plain, storable
from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.runtime import Runtime

_contracts: WeakKeyDictionary[Runtime, dict[str, Contract]] = WeakKeyDictionary()


def check_with(runtime: Runtime, contract: Contract) -> None:
    """Register *contract*, so that corrections made through *runtime* are validated by its output class."""
    _contracts.setdefault(runtime, {})[contract.fingerprint] = contract


def corrected(runtime: Runtime, judgement: Judgement, changes: Mapping[str, object]) -> Judgement:
    """Return *judgement* with *changes* in its result, or raise a `UsageError` that says what is wrong with them."""
    fields, limits = judgement.schema["properties"], runtime.settings.limits
    for name in changes.keys() - fields.keys():
        raise UsageError(f"The result has no field {name!r}. {suggestion(str(name), fields)}")
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
    result, cut = storable(defaults | judgement.result | plain(changes, "The correction"), limits)
    if cut:
        raise UsageError(f"The correction is past the limit of {limits.turn_roh_bytes} bytes.")
    if result == judgement.result and judgement.state not in (State.REFUSED, State.REJECTED):
        raise UsageError("This correction changes nothing. Change a field, or accept the result.")
    if problem := first_problem(judgement.schema, result):
        raise UsageError(f"The correction breaks the schema: {problem}.")
    contract = _contracts.get(runtime, {}).get(judgement.fingerprint)
    if contract and (broken := schema_problems(contract, result)):
        raise UsageError(" ".join(broken))
    # The stored input may be cut or masked, so what passed against the whole one is not checked again.
    passed = () if judgement.state is State.REFUSED else judgement.result.get("evidence", ())
    new = [passage for passage in result.get("evidence", ()) if passage not in passed]
    if problems := evidence_problems({"evidence": new}, judgement.input):
        raise UsageError(f"{problems[0]} Correct the evidence too.")
    ordered = {name: result[name] for name in fields if name in result}
    return replace(judgement, result=ordered, unconfirmed=not (contract or is_complete(judgement.schema)))
