"""The demo's nodes, with their state and their scripted model.

Each node leaves in the state what its namesake in Novaberg does, and none of them records a decision itself.
"""

import random
from collections.abc import Mapping
from typing import Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool

from otel_novaberg.demo import script
from otel_novaberg.demo.script import Line, Twist
from otel_novaberg.log import PipelineLog

_JUDGES = ("jurist", "psychologe", "ethik")
_AFTER_GARBAGE = {
    "tone": "sachlich",
    "relationship_dynamic": "neutral",
    "emotion": "neutral",
    "intent": "smalltalk",
    "mode": "alltag",
    "language_style": "neutral",
    "arousal": 0.5,
    "prompt_topic": "",
}


class State(TypedDict, total=False):
    # The demo's own keys.
    line: Line
    dice: random.Random
    evidence: Any
    baseline: Mapping[str, float]
    # Novaberg's keys.
    turn_id: str
    user_id: str
    character_id: str
    graph_rolle: str
    ei_calc_rolle: str
    event_source: str
    event_payload: dict[str, Any]
    external: dict[str, Any]
    internal: dict[str, Any]
    nova_emotions_verlauf: list[dict[str, Any]]
    memory_entries: list[str]
    memory_entries_raw: list[str]
    management_action: str
    momentum: str
    needs_timeline: bool
    agent_name: str
    agent_results: list[dict[str, Any]]
    task_context_cut: bool
    gv_detail: dict[str, Any]
    haltung: dict[str, Any]
    antwort_inhalt: str
    einwandsurteil: dict[str, Any]
    response: str
    token_total: int
    node_annotations: list[str]
    self_trigger: bool
    tribunal_votes: list[dict[str, str]]
    tribunal_verdict: str
    tribunal_summary: str
    correction_round: int
    pending_writes: list[dict[str, Any]]


class ScriptedModel(BaseChatModel):
    """Draws its answer from given options. It does not read its prompt, so a prompt block alone changes nothing."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def choose(self, prompt: str, options: Mapping[str, float], dice: random.Random) -> str:
        return self.say(prompt, draw(options, dice))

    def say(self, prompt: str, answer: str) -> str:
        return str(self.invoke(prompt, answer=answer).content)

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        read, written = len(str(messages[-1].content).split()), len(kwargs["answer"].split())
        usage: Any = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        return ChatResult(generations=[ChatGeneration(message=AIMessage(kwargs["answer"], usage_metadata=usage))])


def draw(options: Mapping[str, float], dice: random.Random) -> str:
    return dice.choices(list(options), list(options.values()))[0]


@tool
def timeline_search(subject: str) -> str:
    """Look a subject up in the user's calendar."""
    return f"Kein Termin zu {subject}."


class Nodes:
    def __init__(self, log: PipelineLog, *, steered: bool) -> None:
        self._log = log
        self._steered = steered
        self._model = ScriptedModel()

    def perzeption(self, state: State) -> State:
        line, dice = state["line"], state["dice"]
        heard = {
            "tone": self._model.say(line.text, line.tone),
            "relationship_dynamic": line.dynamic,
            "emotion": line.emotion,
            "intent": "meta" if self._asks_about_nova(state) else line.intent,
            **{key: draw(script.HABITS[key], dice) for key in ("mode", "language_style")},
        }
        return {"external": {"emotion": _perceived(state, heard)}}

    def enricher(self, state: State) -> State:
        return {"memory_entries": [state["line"].topic] * state["dice"].randrange(4)}

    def ei_calc(self, state: State) -> State:
        dice = state["dice"]
        if state["ei_calc_rolle"] == "user":
            vector = draw(script.USER_VECTORS, dice)
            return {"external": {"emotion": state["external"]["emotion"] | {"emotions_vector": vector}}}
        baseline = self._log.steering().shifted("emotion", script.BASELINE) if self._steered else script.BASELINE
        weights = {emotion: baseline[emotion] + dice.gauss(0, 0.15) for emotion in script.BASELINE}
        leading = sorted(weights.items(), key=lambda entry: -entry[1])[:3]
        course = [{"emotion": name, "gewicht": round(weight, 2)} for name, weight in leading]
        return {"nova_emotions_verlauf": course, "baseline": baseline}

    def db_zugriff(self, state: State) -> State:
        return {"internal": {"character": {"core": "Ruhig und neugierig."}, "emotion": {}}}

    def emotionale_gravitation(self, state: State) -> State:
        return {"nova_emotions_verlauf": state["nova_emotions_verlauf"]}

    def reducer(self, state: State) -> State:
        return {"memory_entries_raw": state["memory_entries"], "memory_entries": state["memory_entries"][:2]}

    def router(self, state: State) -> State:
        line = state["line"]
        return {
            "management_action": "agent" if Twist.TASK in line.twists else "",
            "momentum": self._model.choose(line.text, {"low": 1, "mid": 3, "high": 1}, state["dice"]),
            "needs_timeline": Twist.LOOKUP in line.twists,
        }

    def planner(self, state: State) -> State:
        return {"task_context_cut": True} if state["agent_results"] else {"agent_name": "notizen"}

    def agent_dispatch(self, state: State) -> State:
        return {"agent_results": [{"agent_name": state["agent_name"], "status": "abgeschlossen"}], "agent_name": ""}

    def gv_node(self, state: State) -> State:
        line, dice = state["line"], state["dice"]
        detail: dict[str, Any] = {"cluster": script.CLUSTER_BY_DYNAMIC[line.dynamic], "vorausdenken": "gelaufen"}
        if self._asks_about_nova(state):
            return {"gv_detail": detail | {"vorausdenken": "skip"}}
        if Twist.GARBAGE in line.twists:
            return {"gv_detail": detail}
        weights = script.HABITS["strategie"]
        if self._steered:
            weights = self._log.steering().weights("strategy", weights)
        strategy = self._model.choose(line.text, weights, dice)
        detail |= {key: draw(script.HABITS[key], dice) for key in ("absicht", "vehikel")}
        detail |= {"strategie": strategy, "impuls": script.MOVES[strategy][0]}
        return {"gv_detail": detail | {"repertoire": dict.fromkeys(weights, "passt") | {"Be": "kern"}}}

    def haltungsraum(self, state: State) -> State:
        stances = {name: {"ergebnis": round(state["dice"].uniform(0.3, 0.8), 1)} for name in ("umfang", "waerme")}
        return {"haltung": {"werte": stances}}

    def verfasser(self, state: State) -> State:
        line = state["line"]
        judgement = {"geliefert": Twist.GARBAGE not in line.twists, "bewertung": "trifft_nicht_zu"}
        if not self._asks_about_nova(state):
            return {"antwort_inhalt": self._model.say(line.text, _move(state)), "einwandsurteil": judgement}
        # This node decides what is said, so it gets the evidence.
        answer = self._log.search(line.text)
        draft = self._model.say(f"{answer.prompt_block()}\n{line.text}", answer.text)
        return {"antwort_inhalt": draft, "einwandsurteil": judgement, "evidence": answer}

    def responder(self, state: State) -> State:
        intentions = self._log.steering().prompt_block() if self._steered else ""
        content = state.get("antwort_inhalt") or "Das habe ich notiert."
        wording = content if state.get("evidence") else f"{state['dice'].choice(script.OPENINGS)} {content}"
        return {"response": self._model.say(f"{intentions}\n{content}", wording), "token_total": len(wording)}

    def thinker(self, state: State) -> State:
        line = state["line"]
        if Twist.RETRY in line.twists and not state["event_payload"].get("thinker_unsicher_retry"):
            return {"self_trigger": True, "node_annotations": ["[Thinker] Doppel-Fehlschlag: keine Antwort"]}
        if self._asks_about_nova(state):
            found = self._log.search_tool().invoke(line.text)
        elif state["needs_timeline"]:
            found = timeline_search.invoke(line.topic)
        else:
            return {"self_trigger": False}
        return {"token_total": state["token_total"] + len(self._model.say(found, "ERGEBNIS: OK"))}

    def tribunal(self, state: State) -> State:
        line = state["line"]
        vote = "ok"
        if Twist.REJECTION in line.twists:
            vote = "ablehnen"
        elif Twist.WARNING in line.twists and not state["correction_round"]:
            vote = "warnung"
        content = "Parsing-Fehler" if Twist.GARBAGE in line.twists else "Keine Bedenken."
        votes = dict.fromkeys(_JUDGES, self._model.say(state["response"], vote)) | {"psychologe": "ok"}
        return {
            "tribunal_votes": [
                {"agent": judge, "vote": vote, "reasoning": content if vote == "ok" else line.objection}
                for judge, vote in votes.items()
            ]
        }

    def evaluate(self, state: State) -> State:
        vote = state["tribunal_votes"][0]
        return {"tribunal_verdict": vote["vote"], "tribunal_summary": "" if vote["vote"] == "ok" else vote["reasoning"]}

    def corrector(self, state: State) -> State:
        safer = self._model.say(state["tribunal_summary"], "Halte dich am besten an die Angabe auf der Packung.")
        return {"response": safer, "correction_round": state["correction_round"] + 1}

    def perzeption_assistant(self, state: State) -> State:
        dice = state["dice"]
        shown = {
            "tone": self._model.choose(state["response"], script.HABITS["tone"], dice),
            "emotion": state["nova_emotions_verlauf"][0]["emotion"],
            **{
                key: draw(script.HABITS[key], dice)
                for key in ("relationship_dynamic", "intent", "mode", "language_style")
            },
        }
        return {"internal": state["internal"] | {"emotion": _perceived(state, shown)}}

    def ei_calc_persist(self, state: State) -> State:
        vector = draw(script.HABITS["emotions_vector"], state["dice"])
        return {"internal": state["internal"] | {"emotion": state["internal"]["emotion"] | {"emotions_vector": vector}}}

    def salience(self, state: State) -> State:
        score = round(state["dice"].uniform(0.2, 0.8), 2)
        return {"pending_writes": [{"ziel": "kzg", "daten": {"salienz_obj": {"salienz": score}}}]}

    def dispatcher(self, state: State) -> State:
        if state["graph_rolle"] == "character":
            turn_roh = {
                "user_prompt": state["line"].text,
                "response": state["response"],
                "user_emotion": state["external"]["emotion"],
                "nova_emotion": state["internal"]["emotion"],
                "herkunft": state["event_payload"].get("reiz_herkunft", "nutzer_turn"),
            }
            self._log.record("turn_roh", "dispatcher", turn_roh)
        if state.get("evidence"):
            self._log.check_reply(state["response"], state["evidence"])
        return {"pending_writes": []}

    def _asks_about_nova(self, state: State) -> bool:
        line = state["line"]
        return line not in script.LINES and self._log.asks_about_self(line.text)


def _perceived(state: State, values: dict[str, Any]) -> dict[str, Any]:
    if Twist.GARBAGE in state["line"].twists:
        return dict(_AFTER_GARBAGE)
    return values | {"arousal": round(state["dice"].uniform(0.2, 0.8), 1), "prompt_topic": state["line"].topic}


def _move(state: State) -> str:
    return script.MOVES[state["gv_detail"].get("strategie", "Sa")][1].format(topic=state["line"].topic)
