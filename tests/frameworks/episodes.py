"""One episode in three frameworks: a tool works, one fails, and a person rejects a third. No model is reached."""

import json

import agents
import httpx2
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from openinference.instrumentation import using_attributes
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings

from tests.frameworks.scripted import ADA, HELLO, TOOLS, Scripted

ASKED = ["look_up", "send_mail", "refund"]


def in_langgraph(log, provider=None):
    middleware = [HumanInTheLoopMiddleware({"refund": True}), ToolRetryMiddleware(max_retries=0)]
    agent = create_agent(
        Scripted(replies=ASKED), TOOLS, middleware=middleware, checkpointer=InMemorySaver(), name="desk"
    )
    agent = log.instrument(agent)
    agent.invoke(HELLO, ADA)
    agent.invoke(Command(resume={"decisions": [{"type": "reject"}]}), ADA)


def in_pydantic_ai(log, provider, text="Where is my parcel?", order="A17", *, approved=False):
    def model(messages, info):
        made = sum(message.kind == "response" for message in messages)
        asks = [pydantic_ai.ToolCallPart(name, {"order": order}, name) for name in ASKED[made : made + 1]]
        usage = pydantic_ai.RequestUsage(input_tokens=10, output_tokens=4)
        return pydantic_ai.ModelResponse(parts=asks or [pydantic_ai.TextPart(text)], usage=usage)

    agent = pydantic_ai.Agent(
        FunctionModel(model, model_name="gpt-4o"),
        name="desk",
        output_type=[str, pydantic_ai.DeferredToolRequests],
        capabilities=[Instrumentation(InstrumentationSettings(tracer_provider=provider))],
    )

    @agent.tool_plain
    def look_up(order: str):
        return f"{order} is shipped"

    @agent.tool_plain
    def send_mail(order: str):
        raise pydantic_ai.ModelRetry(f"the relay is down, for {order} and {text}")

    @agent.tool_plain(requires_approval=True)
    def refund(order: str):
        return "paid"

    tracer = provider.get_tracer("shop")
    with tracer.start_as_current_span("POST /chat", attributes={"user.id": "ada"}):
        paused = agent.run_sync(text, conversation_id="c-1")
    with tracer.start_as_current_span("POST /review", attributes={"user.id": "ada"}):
        verdict = pydantic_ai.DeferredToolResults(approvals={"refund": approved})
        agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=verdict)


def in_openai_agents(log, provider, text="Where is my parcel?", order="A17"):
    def reply(request):
        made = sum(message["role"] == "assistant" for message in json.loads(request.content)["messages"])
        asks = [
            {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps({"order": order})}}
            for name in ASKED[made : made + 1]
        ]
        message = {"role": "assistant"} | ({"tool_calls": asks} if asks else {"content": text})
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        usage = {"prompt_tokens": 10, "completion_tokens": 4, "total_tokens": 14}
        return httpx2.Response(
            200, json={"id": "1", "created": 1, "model": "gpt-4o", "choices": choices, "usage": usage}
        )

    @agents.function_tool
    def look_up(order: str):
        return f"{order} is shipped"

    @agents.function_tool
    def send_mail(order: str):
        raise ConnectionError(f"the relay is down, for {order} and {text}")

    @agents.function_tool(needs_approval=True)
    def refund(order: str):
        return "paid"

    agents.set_trace_processors([])  # its own exporter would send the traces to OpenAI
    transport = httpx2.AsyncClient(transport=httpx2.MockTransport(reply))
    client = openai.AsyncOpenAI(api_key="none", base_url="http://127.0.0.1:9", http_client=transport)
    model = agents.OpenAIChatCompletionsModel("gpt-4o", client)
    agent = agents.Agent(name="desk", model=model, tools=[look_up, send_mail, refund])
    instrumentor = OpenAIAgentsInstrumentor()
    instrumentor.instrument(tracer_provider=provider)
    try:
        with using_attributes(user_id="ada", session_id="c-1"), agents.trace("support"):
            paused = agents.Runner.run_sync(agent, text)
            state = paused.to_state()
            state.reject(paused.interruptions[0])
            agents.Runner.run_sync(agent, state)
    finally:
        instrumentor.uninstrument()
