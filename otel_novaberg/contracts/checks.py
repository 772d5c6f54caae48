"""Calls a judge and checks its result: it must fit the schema, quote its input, and use only allowed tools."""

import json
import re
import sys
import unicodedata
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from otel_novaberg.contracts.contract import Contract
from otel_novaberg.contracts.values import Json, plain, storable
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.limits import Limits
from otel_novaberg.support.formatting import shortened
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

_MOST_PROBLEMS = 10
_QUOTED_CHARS = 120


class ToolRefused(NovabergError):
    """A judge used a tool that its contract does not allow."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """What a judge is given. *input* holds the paths that the step reads, and nothing else of the state."""

    input: dict[str, Any]
    contract: Contract
    tools_used: list[str] = field(default_factory=list)

    def use(self, tool: str) -> None:
        """Declare a tool before calling it. One outside the contract raises, and the result is refused.

        LangChain's tools declare themselves.
        """
        if tool not in self.tools_used:
            self.tools_used.append(tool)
        if tool not in self.contract.tools:
            raise ToolRefused(f"The contract {self.contract} does not allow the tool {tool!r}.")


def _watching_tools(task: Task) -> AbstractContextManager[None]:
    if "langchain_core" not in sys.modules:
        return nullcontext()
    from otel_novaberg.contracts.langchain_tools import declaring

    return declaring(task.use)


@dataclass(frozen=True, kw_only=True)
class ValidatedResult:
    result: Json  # if it breaks the schema, only those of its fields that the schema declares
    problems: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()


def judge_and_validate(
    judge: Callable[[Task], object], contract: Contract, given: Json, limits: Limits
) -> ValidatedResult:
    """Call the judge once and check its result. Other errors than a breach, such as a timeout, are raised."""
    task = Task(input=plain(given, "The input"), contract=contract)
    try:
        with _watching_tools(task):
            found = _validate_against_schema(contract, judge(task))
    except ToolRefused:
        found = ValidatedResult(result={})
    except ValidationError as error:  # as from a client that parses the model's answer itself
        if error.title != (contract.output.model_config.get("title") or contract.output.__name__):
            raise
        found = ValidatedResult(result={}, problems=_schema_problems(error))
    problems = list(found.problems or evidence_problems(found.result, given))
    problems += [
        f"The tool {_quoted(tool)} is outside the contract." for tool in task.tools_used if tool not in contract.tools
    ]
    stored, cut = storable(found.result, limits)
    if cut:
        problems.append(f"The result is past the limit of {limits.turn_roh_bytes} bytes or {limits.nesting} levels.")
    elif not problems and stored != found.result:
        problems += schema_problems(contract, stored)  # a secret was masked
    return ValidatedResult(result=stored, problems=tuple(problems[:_MOST_PROBLEMS]), tools=tuple(task.tools_used))


def schema_problems(contract: Contract, stored: Json) -> tuple[str, ...]:
    """Check a result as it is handed on, which is without the fields that the output excludes."""
    try:
        contract.output.model_validate_json(json.dumps(stored))
    except ValidationError as error:
        return _schema_problems(error, {name for name, field in contract.output.model_fields.items() if field.exclude})
    return ()


def evidence_problems(result: Json, given: Json) -> list[str]:
    """Return a message for each quoted passage that no value of the input has, ignoring case and spacing."""
    passages = result.get("evidence") or ()
    source = "\n".join(map(_normalize_text, _leaves(given))) if passages else ""
    return [
        f"The evidence {_quoted(passage)} is not in the input."
        for passage in passages
        if not _occurs(_normalize_text(passage), source)
    ]


def _validate_against_schema(contract: Contract, answer: object) -> ValidatedResult:
    if isinstance(answer, BaseModel):  # validated again, as a model can be changed after it was built
        # `model_dump` would drop the excluded fields, which the schema may require.
        fields = type(answer).model_fields
        answer = {(name in fields and fields[name].alias) or name: value for name, value in answer}
    try:
        text = answer if isinstance(answer, str | bytes) else json.dumps(plain(answer, "The result"))
    except UsageError as error:
        return ValidatedResult(result={}, problems=(str(error),))
    try:
        valid = contract.output.model_validate_json(text)
    except ValidationError as error:
        result: Json = {}
        with suppress(ValueError, RecursionError):
            result = _declared_fields(contract, json.loads(text))
        return ValidatedResult(result=result, problems=_schema_problems(error))
    return ValidatedResult(result=_declared_fields(contract, plain(valid, "The result")))


def _declared_fields(contract: Contract, answer: object) -> Json:
    found = answer if isinstance(answer, Mapping) else {}
    return {name: found[name] for name in contract.schema["properties"] if name in found}


def _schema_problems(error: ValidationError, excluded: Container[str] = ()) -> tuple[str, ...]:
    return tuple(
        masked(f"The result breaks the schema: {'.'.join(map(str, found['loc'])) or 'as a whole'}: {found['msg']}.")
        for found in error.errors()[:_MOST_PROBLEMS]
        if not (found["loc"] and found["loc"][0] in excluded)
    )


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None:
        yield value


def _normalize_text(value: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(value)).casefold().split())


def _occurs(passage: str, source: str) -> bool:
    """Whether *source* contains *passage* with its numbers whole: `50 guests` is not in `150 guests`."""
    before, after = (r"(?<!\d)" * passage[:1].isdigit(), r"(?!\d)" * passage[-1:].isdigit())
    return bool(passage) and passage in source and re.search(before + re.escape(passage) + after, source) is not None


def _quoted(value: object) -> str:
    text = masked(encodable(str(value)[: 16 * _QUOTED_CHARS]))
    return repr(shortened(text, _QUOTED_CHARS))
