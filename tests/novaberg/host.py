"""A stand-in for Novaberg. It has the names, arguments and results of the functions that the adapters touch."""

import uuid
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace

from tests.steering.conftest import ADA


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
        self.own_lines = lambda state, prompt: prompt  # what a maintainer has added after a prompt is built
        embed = SimpleNamespace(submit_sync=lambda request: SimpleNamespace(embedding=request.text.split(", ")))
        names = {
            "config": {
                "POSTGRES_URL": "the database",
                "PIXIE_AKTIV": True,
                "MESSREIHE_OHNE_AUFTRAGSARTEN": (),
                "WISSEN_RETRIEVAL_SCHWELLE": 0.5,
            },
            "graph.base": {"dispatch": lambda state, redis_client, postgres_url: state},
            "graph.nodes.gespraechsvektor": {
                "gespraechsvektor": lambda state: state,
                "repertoire_laden": lambda cluster: {},
                "charakter_gewichtung_berechnen": lambda state: {},
            },
            "graph.nodes.ei_calc": {"_emotions_verlauf_berechnen": lambda turns, rolle="user": []},
            "graph.nodes.verfasser": {"_build_system_prompt": lambda state: "Decide.", "ChatRequest": Request},
            "graph.nodes.responder": {"_build_system_prompt": lambda state: "Word it.", "ChatRequest": Request},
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

    def turn(self, log, message, *, pair=ADA, reply="Gern.", is_task=False, objection=None, **fields):
        """Run the nodes of one reply. Return the turn's id, and the system prompts that the model got."""
        state = {"user_id": pair[0], "character_id": pair[1], "turn_id": uuid.uuid4().hex, "user_prompt": message}
        state |= {"event_source": "user", "event_payload": {}, **fields}
        with log.turn(state["turn_id"], pair):
            self.modules["graph.nodes.gespraechsvektor"].gespraechsvektor(state)
            verfasser = None if is_task else self._prompt("verfasser", state)
            state["antwort_inhalt"] = "" if is_task else "The content."
            responder = self._prompt("responder", state)
            log.decision("tribunal", {"verdict": "warnung" if objection else "ok"}, reason=objection)
            state["response"] = reply
            assert self.modules["graph.base"].dispatch(state, None, postgres_url="the database") is state
        return SimpleNamespace(id=state["turn_id"], verfasser=verfasser, responder=responder)

    def _prompt(self, node, state):
        module = self.modules[f"graph.nodes.{node}"]
        return module.ChatRequest(system=self.own_lines(state, module._build_system_prompt(state))).system

    def _look_up(self, question):
        keys = [((question.user_id, question.character_id), word) for word in question.vektor_str.split()]
        return [SimpleNamespace(dateipfad=self.library[key]) for key in keys if key in self.library]
