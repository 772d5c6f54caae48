"""A stand-in for Novaberg. It has the names, arguments and results of the functions that the adapters touch."""

import asyncio
import json
import uuid
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace

from tests.steering.conftest import ADA

REPERTOIRE = {"Be": "kern", "Sp": "passt", "Im": "selten", "Pw": "unpassend"}


@dataclass
class Character:
    core: str


def ran(operation, status, agent="timeline", **last_step):
    """Return what an agent's run comes to."""
    steps = [last_step or {"node": "ausfuehren"}]
    result = SimpleNamespace(agent_name=agent, status=status, fehler="No date.", schritte=steps)
    return SimpleNamespace(operation=operation, result=result)


def listed(cluster, repertoire, gewichtung):
    """Like the host, list the strategies by rating first and by affinity second."""
    ranks = ["kern", "passt", "selten"]
    on_offer = [code for code, rating in repertoire.items() if rating in ranks]
    return " ".join(sorted(on_offer, key=lambda code: (ranks.index(repertoire[code]), -gewichtung.get(code, 0.5))))


@dataclass
class Request:
    system: str


@dataclass
class Order:
    user_id: str
    character_id: str
    beobachter: str
    aufgabe: str
    thema: str
    salienz: float
    kontext: str = ""
    quelle: str = ""


class Host:
    """`library` maps a pair and a word to a file, `queue` holds the orders, and `modules` go into `sys.modules`."""

    def __init__(self):
        self.library = {}
        self.queue = []
        self.sent = []  # all that the user got
        self.clients = {"ada": ["a client"]}
        self.busy = set()  # the patterns that find a key in Redis
        self.before_delivery = lambda: None
        self.loop = asyncio.new_event_loop()
        self.own_lines = lambda state, prompt: prompt  # what a maintainer has added after a prompt is built
        embed = SimpleNamespace(submit_sync=lambda request: SimpleNamespace(embedding=request.text.split(", ")))
        names = {
            "config": {
                "POSTGRES_URL": "the database",
                "PIXIE_AKTIV": True,
                "MESSREIHE_OHNE_AUFTRAGSARTEN": (),
                "WISSEN_RETRIEVAL_SCHWELLE": 0.5,
                "redis_client": SimpleNamespace(keys=lambda pattern: self.busy & {pattern}),
            },
            "api.websocket": {"broadcast": self._broadcast, "aktive_verbindungen": self.clients},
            "agents.base": {"BaseAgent": type("BaseAgent", (), {"invoke": lambda self, state: state})},
            "services.event_consumer": {"turn_beenden": lambda redis_client, user_id, character_id: None},
            "graph.base": {
                "dispatch": lambda state, redis_client, postgres_url: state,
                "perceive": lambda state: state,
                "agent_dispatch_node": self._run_agent,
            },
            "graph.nodes.db_zugriff": {"db_zugriff": lambda state: state},
            "graph.nodes.gespraechsvektor": {
                "charakter_gewichtung_berechnen": lambda state: {},
                "dreischicht_prompt_bauen": listed,
            },
            "graph.nodes.ei_calc": {"_emotions_verlauf_berechnen": lambda turns, rolle="user": []},
            "graph.nodes.verfasser": {"_build_system_prompt": lambda state: "Decide.", "ChatRequest": Request},
            "graph.nodes.responder": {"_build_system_prompt": lambda state: "Word it.", "ChatRequest": Request},
            "memory": {"pipeline_log": SimpleNamespace(_log_eintrag=lambda *entry: None)},
            "memory.utils": {"embedding_zu_pgvector_str": " ".join},
            "memory.repositories.autonomous_wissen_repository": {
                "Bibliotheksfrage": SimpleNamespace,
                "AutonomousWissenRepository": SimpleNamespace(suchen=self._look_up),
            },
            "memory.repositories.shadow_auftrag_repository": {
                "ShadowAuftrag": Order,
                "ShadowAuftragRepository": SimpleNamespace(einreihen=lambda url, order: self.queue.append(order)),
            },
            "services.model_services": {"EmbedRequest": SimpleNamespace, "model_service": SimpleNamespace(embed=embed)},
        }
        self.modules = {name: ModuleType(name) for name in names}
        for name, module in self.modules.items():
            vars(module).update(names[name])

    def turn(self, log, message, *, pair=ADA, reply="Gern.", is_task=False, objection=None, marks=(), **fields):
        """Run the nodes of one reply, and deliver it. *marks* are the Salienz's, and a field `run` is an agent's."""
        internal = SimpleNamespace(character=Character("Warm."), emotion={"intent": fields.get("her_intent")})
        state = {"user_id": pair[0], "character_id": pair[1], "turn_id": uuid.uuid4().hex, "user_prompt": message}
        state |= {"graph_rolle": "character", "perzeption_rolle": "assistant", "internal": internal}
        state |= {"event_source": "user", **fields}
        state["event_payload"] = {"user_intentionen": marks, **fields.get("event_payload", {})}
        nodes, gv_node = self.modules["graph.base"], self.modules["graph.nodes.gespraechsvektor"]
        with log.turn(state["turn_id"], pair):
            self.modules["graph.nodes.db_zugriff"].db_zugriff(state)
            if run := state.get("run"):
                state |= nodes.agent_dispatch_node(state | {"agent_name": run.result.agent_name})
            strategies = gv_node.dreischicht_prompt_bauen(
                "glut", state.get("repertoire", REPERTOIRE), gv_node.charakter_gewichtung_berechnen(state)
            )
            verfasser = None if is_task else self._prompt("verfasser", state)
            state["antwort_inhalt"] = "" if is_task else "The content."
            responder = self._prompt("responder", state)
            log.decision("tribunal", {"verdict": "warnung" if objection else "ok"}, reason=objection)
            state["response"] = reply
            assert nodes.dispatch(nodes.perceive(state), None, postgres_url="the database") is state
        self.before_delivery()
        self.loop.run_until_complete(self._deliver(state))
        prompts = {"verfasser": verfasser, "responder": responder, "strategies": strategies}
        return SimpleNamespace(id=state["turn_id"], reply=state["response"], core=internal.character.core, **prompts)

    def received(self):
        """Return what the user got, once the event loop has sent all that waits."""
        self.loop.run_until_complete(asyncio.sleep(0))
        return self.sent

    async def _deliver(self, state):
        self.sent.append(state["response"])
        self.modules["services.event_consumer"].turn_beenden(None, state["user_id"], state["character_id"])

    async def _broadcast(self, user_id, nachricht, character_id):
        self.sent.append(json.loads(nachricht)["nachricht"])

    def _run_agent(self, state):
        self.modules["agents.base"].BaseAgent().invoke({"parameter": {"action": state["run"].operation}})
        return {"agent_results": [state["run"].result], "agent_name": ""}

    def _prompt(self, node, state):
        module = self.modules[f"graph.nodes.{node}"]
        return module.ChatRequest(system=self.own_lines(state, module._build_system_prompt(state))).system

    def _look_up(self, question):
        keys = [((question.user_id, question.character_id), word) for word in question.vektor_str.split()]
        return [SimpleNamespace(dateipfad=self.library[key]) for key in keys if key in self.library]
