"""Each schema that a model gets from memory keeps to what OpenAI's strict mode, Anthropic, Gemini and Ollama share."""

from datetime import UTC, datetime

from langchain_core.utils.function_calling import convert_to_openai_tool

from otel_novaberg.reflection.rules import diagnosis
from tests.reflection.support import ADA, EVEN, record, repeated, support

KEYWORDS = {"title", "description", "type", "properties", "required", "additionalProperties", "items", "enum"}


def faults(schema):
    found = [*schema.keys() - KEYWORDS]
    if schema["type"] not in ("object", "array", "string", "integer", "boolean") or "" in schema.get("enum", ()):
        found.append("type or enum")
    if schema["type"] == "object":
        if schema.get("required") != list(schema["properties"]) or schema.get("additionalProperties") is not False:
            found.append("open object")
        found += [fault for inner in schema["properties"].values() for fault in faults(inner)]
    return found + (faults(schema["items"]) if schema["type"] == "array" else [])


def test_each_schema_is_portable(open_log):
    sent = {}
    log = open_log(support(), model=lambda prompt, schema: sent.update({schema["title"]: schema}))
    for when in ("it rains", "it snows"):
        log.remember(when, "say so", ADA)
    record(log, repeated(EVEN, 30), objection="No source.")

    log.learn("Hello", ADA)
    log.memory_tools(ADA)[1].invoke({"when": "it hails", "then": "say so", "said_by": "user"})
    log.reflect(ADA)
    diagnosis.diagnose(log.runtime, ADA, log.runtime.project, None, datetime.now(UTC))

    schemas = [
        *sent.values(),
        *(convert_to_openai_tool(tool)["function"]["parameters"] for tool in log.memory_tools(ADA)),
    ]
    assert [faults(schema) for schema in schemas] == [[]] * 9
    assert faults({"type": "object", "properties": {"kind": {"type": "string", "enum": [""]}}})
