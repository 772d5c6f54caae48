"""Describes the public interface as JSON values, in such a way that a compatible change only adds keys."""

import dataclasses
import enum
import inspect
import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module
from unittest import mock

import typer
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from otel_novaberg import connect
from otel_novaberg.cli.main import main
from otel_novaberg.testing import capture
from tests.release.history import ADA, PROFILE, record_turn

MODULES = ["", ".testing", ".otel", ".experiments", ".contracts", ".novaberg", ".novaberg.steering"]
# A user gets these from the library, and never constructs one.
_RETURNED = {"PipelineLog", "CapturedLog", "Steering", "Answer", "Intention", "Topic", "Task", "Action", "Held"}
_RETURNED |= {"Report", "Effect", "Season", "Calibration"}


def python_names():
    described = {}
    for name in MODULES:
        module = import_module(f"otel_novaberg{name}")
        described |= {f"{module.__name__}.{name}": _described(getattr(module, name)) for name in module.__all__}
    with capture() as log:
        return described | {"log.steering()": _described(type(log.steering(ADA)))}


def _described(thing):
    if not inspect.isclass(thing):
        return signature(thing)
    if issubclass(thing, enum.Enum):
        return {"values": {member.name: member.value for member in thing}}
    public = [base for base in thing.__mro__[1:] if issubclass(base, Exception) or base is tuple]
    described = {"bases": {base.__name__: True for base in public}, "fields": dict.fromkeys(_fields(thing), True)}
    described["members"] = {
        name: signature(member) if inspect.isfunction(member) else {}
        for base in reversed(thing.__mro__)
        if base.__module__.startswith("otel_novaberg")
        for name, member in vars(base).items()
        if not name.startswith("_") and (inspect.isfunction(member) or hasattr(member, "__get__"))
        if name not in described["fields"]
    }
    constructed = thing.__name__ not in _RETURNED and not issubclass(thing, Exception)
    return described | (signature(thing) if constructed else {})


def _fields(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.repr and not field.name.startswith("_")]
    return getattr(cls, "model_fields", None) or getattr(cls, "_fields", ())


def signature(function):
    parameters = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        described = parameters[parameter.name] = {}
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            described["position"] = position
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            described["by_name"] = True
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            described["default"] = parameter.kind.description
        elif parameter.default is not parameter.empty:
            described["default"] = _default(parameter.default)
    return {"parameters": parameters}


def _default(value):
    if isinstance(value, enum.Enum):
        return value.value
    if value is None or isinstance(value, str | int | float):
        return value
    return [_default(item) for item in value] if isinstance(value, tuple | list) else "an object"


def command_line():
    """Return each command's arguments by position, and its flags by each of their spellings."""
    with mock.patch.object(typer.Typer, "__call__", autospec=True) as called, suppress(SystemExit):
        main(["--help"])
    root = typer.main.get_command(called.call_args.args[0])
    return {name: _flags(command) for name, command in {"otel-novaberg": root, **root.commands}.items()}


def _flags(command):
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    parameters = {}
    for parameter in command.params:
        described = {"takes_value": not getattr(parameter, "is_flag", False)}
        described |= {"repeats": True} if parameter.multiple or parameter.nargs == -1 else {}
        described |= {} if parameter.required else {"default": _default(parameter.default)}
        spellings = [f"argument {arguments.index(parameter) + 1}"] if parameter in arguments else parameter.opts
        parameters |= dict.fromkeys(spellings, described)
    return {"parameters": parameters}


def span_attributes():
    """Send turns and a graph run by OTLP to a receiver on loopback. Return each span name's attributes and types."""
    spans = {}

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            for span in (span for part in request.resource_spans for scope in part.scope_spans for span in scope.spans):
                types = {attribute.key: attribute.value.WhichOneof("value") for attribute in span.attributes}
                spans.setdefault(span.name, {}).update(types)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            """Print nothing."""

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        endpoint = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        with mock.patch.dict(os.environ, endpoint), connect("none", PROFILE) as log:
            for number in (4, 6, 9):
                record_turn(log, ADA, number)
            log.instrument(_graph_with_a_model_and_a_tool(), pair=ADA).invoke({})
            log.search("objection", ADA)
            assert log.flush(60)
        server.shutdown()
    return spans


def _graph_with_a_model_and_a_tool():
    @tool
    def weather(city: str) -> str:
        """Tell the weather."""
        return "sunny"

    def plan(state):
        reply = AIMessage("", usage_metadata={"input_tokens": 3, "output_tokens": 2, "total_tokens": 5})
        GenericFakeChatModel(messages=iter([reply])).invoke("Hello")
        return {"weather": weather.invoke({"city": "Kiel"})}

    return StateGraph(dict).add_node(plan).add_edge(START, "plan").compile()
