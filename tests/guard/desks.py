"""The same scripted agent in Pydantic AI and the OpenAI Agents SDK, and all that its caller receives.

A step of a script is a text, a call such as `refund("B22")`, or a list of those. Each comes with thinking that repeats
what the model was last told and what it is about to say, and each text is streamed word by word.
"""

import asyncio
import json
import re
from typing import Any, NamedTuple

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseReasoningItem
from pydantic_ai.models.function import DeltaThinkingPart, DeltaToolCall, FunctionModel

from tests.frameworks.one_episode import NO_TRACING
from tests.guard.shop import ADA, read_claims


class Asks(NamedTuple):
    tool: str
    arguments: dict


def refund(order_id):
    return Asks("refund", {"order_id": order_id})


def verify(order_id):
    return Asks("verify", {"order_id": order_id})


class Received(NamedTuple):
    output: Any
    pieces: list[str]  # of streamed text
    everything: str  # each event, message, item, raw response and stored item
    requests: int
    result: Any


class Desk:
    """`paid` lists each refund that really ran, and `told` the newest input of each request to the model."""

    def __init__(self, log, *script):
        self.log, self.script, self.paid, self.told, self.read = log, list(script), [], [], []

        async def refund(order_id: str):
            """Pay an order's price back."""
            self.paid.append(order_id)
            return "Error: the bank is closed" if order_id.startswith("X") else "paid"

        def verify(order_id: str):
            return "verified"

        self.refund, self.verify = refund, verify

    def next_step(self, told):
        """Return the thinking, the text and the calls, each with an id."""
        self.told.append(told)
        step = self.script.pop(0)
        parts = step if isinstance(step, list) else [step]
        text = "".join(part for part in parts if isinstance(part, str))
        calls = {f"call-{len(self.told)}-{place}": part for place, part in enumerate(parts) if isinstance(part, Asks)}
        return f"I was told: {told} I will say: {text}", text, calls

    async def claims_in(self, prompt, schema):
        self.read.append((prompt, schema))
        return read_claims(prompt, schema)

    def run(self, agent, way="plain", **options):
        return asyncio.run(self.receive(agent, way, **options))


def words(text):
    return re.findall(r"\S+\s*", text)


class PydanticDesk(Desk):
    ways = ("plain", "stream", "events", "handler", "nodes")

    def guard(self, **options):
        return self.log.guard_capability(**options)

    def plain_agent(self, guard=None, **options):
        options = {"tools": [self.refund, self.verify], "retries": 0, **options}
        model = FunctionModel(self._reply, stream_function=self._stream)
        return pydantic_ai.Agent(model, name="desk", capabilities=[guard] if guard else [], **options)

    def agent(self, guard=None, **options):
        return self.log.instrument(self.plain_agent(guard, **options), pair=ADA)

    def _step(self, messages, info):
        thinking, text, calls = self.next_step(" ".join(str(part.content) for part in messages[-1].parts))
        if text and info.output_tools:
            return thinking, "", calls | {"output": Asks(info.output_tools[0].name, {"message": text})}
        return thinking, text, calls

    async def _reply(self, messages, info):
        if info.output_tools and (tool := info.output_tools[0]).name == "claims":
            claims = await self.claims_in(messages[0].parts[0].content, tool.parameters_json_schema)
            parts = [pydantic_ai.ToolCallPart(tool.name, claims)]
        else:
            thinking, text, calls = self._step(messages, info)
            parts = [pydantic_ai.ThinkingPart(thinking), *([pydantic_ai.TextPart(text)] if text else [])]
            parts += [pydantic_ai.ToolCallPart(*call, call_id) for call_id, call in calls.items()]
        return pydantic_ai.ModelResponse(parts, usage=pydantic_ai.RequestUsage(input_tokens=10, output_tokens=4))

    async def _stream(self, messages, info):
        thinking, text, calls = self._step(messages, info)
        yield {0: DeltaThinkingPart(content=thinking)}
        for word in words(text):
            yield word
        for call_id, call in calls.items():
            yield {call_id: DeltaToolCall(call.tool, json.dumps(call.arguments), tool_call_id=call_id)}

    async def receive(self, agent, way, prompt="Hello", **options):
        events = []

        async def collect(_, stream):
            events.extend([event async for event in stream])

        if way == "stream":
            async with agent.run_stream(prompt, event_stream_handler=collect, **options) as result:
                pieces = [piece async for piece in result.stream_text(delta=True, debounce_by=None)]
                output = await result.get_output()
        else:
            if way == "events":
                async with agent.run_stream_events(prompt, **options) as stream:
                    await collect(None, stream)
                result = events[-1].result
            elif way == "nodes":
                async with agent.iter(prompt, **options) as run:
                    async for node in run:
                        if agent.is_model_request_node(node) or agent.is_call_tools_node(node):
                            async with node.stream(run.ctx) as stream:
                                await collect(None, stream)
                result = run.result
            else:
                result = await agent.run(prompt, event_stream_handler=collect if way == "handler" else None, **options)
            output, pieces = result.output, [piece for event in events if (piece := _text_of(event))]
        everything = f"{events} {''.join(pieces)} {result.all_messages_json().decode()}"
        return Received(output, pieces, everything, result.usage.requests, result)

    def tokens(self, received):
        return received.result.usage.output_tokens


def _text_of(event):
    if event.event_kind == "part_start" and event.part.part_kind == "text":
        return event.part.content
    return event.event_kind == "part_delta" and event.delta.part_delta_kind == "text" and event.delta.content_delta


class WordByWord(ScriptedModel):
    async def stream_response(self, *args, **options):
        async for event in super().stream_response(*args, **options):
            if event.type != "response.output_text.delta":
                yield event
            for word in words(event.delta) if event.type == "response.output_text.delta" else ():
                yield event.model_copy(update={"delta": word})


class OpenAIDesk(Desk):
    ways = ("plain", "stream")

    def guard(self, **options):
        return self.log.guardrail(**options)

    def plain_agent(self, guard=None, **options):
        tools = options.pop("tools", [self.refund, self.verify])
        tools = [agents.function_tool(tool) if callable(tool) else tool for tool in tools]
        usage = agents.Usage(requests=1, input_tokens=10, output_tokens=4, total_tokens=14)
        options = {
            "name": "desk",
            "model": WordByWord([ModelStep.respond(self._reply)] * 12, default_usage=usage),
        } | options
        return agents.Agent(tools=tools, output_guardrails=[guard] if guard else [], **options)

    def agent(self, guard=None, **options):
        return self.log.instrument(self.plain_agent(guard, **options), pair=ADA)

    async def _reply(self, call):
        if call.output_schema and call.output_schema.name() == "claims":
            return [assistant_message(json.dumps(await self.claims_in(call.input, call.output_schema.json_schema())))]
        thinking, text, calls = self.next_step(str(call.input[-1].get("content") or call.input[-1]["output"]))
        text = json.dumps({"message": text}) if text and call.output_schema else text
        summary = [{"type": "summary_text", "text": thinking}]
        return [
            ResponseReasoningItem(id=f"rs-{len(self.told)}", type="reasoning", summary=summary),
            *([assistant_message(text, item_id=f"msg-{len(self.told)}")] if text else []),
            *(function_call(*asks, call_id=call_id) for call_id, asks in calls.items()),
        ]

    async def receive(self, agent, way, prompt="Hello", **options):
        events, session = [], agents.SQLiteSession("c-1")

        class Hooks(agents.RunHooks):
            async def on_llm_end(self, context, agent, response):
                events.append(response)

        options = {"run_config": NO_TRACING, "session": session, "hooks": Hooks(), **options}
        if way == "stream":
            result = agents.Runner.run_streamed(agent, prompt, **options)
            streamed = [event async for event in result.stream_events()]
            raw = [event.data for event in streamed if event.type == "raw_response_event"]
            events += [*raw, *(event.item.raw_item for event in streamed if event.type == "run_item_stream_event")]
        else:
            result, raw = await agents.Runner.run(agent, prompt, **options), []
        pieces = [event.delta for event in raw if event.type == "response.output_text.delta"]
        kept = [result.raw_responses, result.to_input_list(), result.to_state().to_json(), await session.get_items()]
        session.close()
        everything = f"{events} {''.join(pieces)} {kept}"
        return Received(result.final_output, pieces, everything, result.context_wrapper.usage.requests, result)

    def tokens(self, received):
        return received.result.context_wrapper.usage.output_tokens
