"""Connects topics to Novaberg: its library says what Nova knows, and its queue takes the rest."""

import inspect

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.errors import UsageError
from otel_novaberg.novaberg.hooks import host_name
from otel_novaberg.reflection.topics import Topic

_LIBRARY = "memory.repositories.autonomous_wissen_repository"
_QUEUE = "memory.repositories.shadow_auftrag_repository"
_MODELS = "services.model_services"


def known_to_nova(topic: Topic) -> str | None:
    """Return the file in Nova's library that covers *topic*, or None. Pass this to `connect` as `knowledge`.

    It searches as the host does for a reply, with the same embedding and threshold, so a topic counts as known exactly
    if Nova would find something on it.
    """
    request = host_name(_MODELS, "EmbedRequest")(text=topic.subject)
    embedding = host_name(_MODELS, "model_service").embed.submit_sync(request).embedding
    question = host_name(_LIBRARY, "Bibliotheksfrage")(
        postgres_url=host_name("config", "POSTGRES_URL"),
        user_id=topic.pair.user_id,
        character_id=topic.pair.character_id,
        vektor_str=host_name("memory.utils", "embedding_zu_pgvector_str")(embedding),
        typ="wissen",
        schwelle=host_name("config", "WISSEN_RETRIEVAL_SCHWELLE"),
        limit=1,
    )
    found = host_name(_LIBRARY, "AutonomousWissenRepository").suchen(question)
    return str(found[0].dateipfad) if found else None


class TopicQueue:
    """Puts waiting topics into the host's table `shadow_auftrag`, as orders of the kind *task*."""

    def __init__(self, log: PipelineLog, task: str) -> None:
        if not isinstance(task, str) or not task:
            raise UsageError(f"topics_as is the kind of order that a topic becomes, such as 'recherche', not {task!r}.")
        self._log = log
        self._task = task
        self._order = host_name(_QUEUE, "ShadowAuftrag")
        self._repository = host_name(_QUEUE, "ShadowAuftragRepository")
        if "quelle" not in inspect.signature(self._order).parameters:
            raise UsageError(
                "Novaberg's queue cannot say where a topic came from. Add `quelle` to the table shadow_auftrag, to "
                "ShadowAuftrag and to the INSERT in einreihen, or leave out topics_as."
            )

    def deliver(self, pair: tuple[str, str]) -> None:
        """Queue the pair's topics. Each is acknowledged only once it is queued, so a failure loses none."""
        # The host queues nothing of its own in these two cases. Our topics wait until they are over.
        if not host_name("config", "PIXIE_AKTIV") or self._task in host_name("config", "MESSREIHE_OHNE_AUFTRAGSARTEN"):
            return
        for topic in self._log.topics(pair):
            order = self._order(
                user_id=topic.pair.user_id,
                character_id=topic.pair.character_id,
                beobachter="assistant",
                aufgabe=self._task,
                thema=topic.subject,
                kontext=topic.reason,
                salienz=topic.salience,
                quelle=topic.quelle,
            )
            self._repository.einreihen(host_name("config", "POSTGRES_URL"), order)
            self._log.acknowledge(topic)
