"""Prints intentions, topics and the result of a reflection as tables."""

from collections.abc import Container, Mapping, Sequence
from datetime import tzinfo

from otel_novaberg.cli.output import counted, id_table, local, percent, show, table, text
from otel_novaberg.reflection.cycle_runner import Reflection
from otel_novaberg.reflection.rules.diagnosis import Diagnosis
from otel_novaberg.reflection.rules.intention import Intention, corroborated_share, lever_of
from otel_novaberg.reflection.topics import Topic
from otel_novaberg.reflection.trials import score_in_words, verdict_in_words
from otel_novaberg.reflection.wording import LEFT_OUT


def show_rules(rules: Sequence[Intention], levers: Mapping[str, str], left_out: Container[str] = ()) -> None:
    rows = []
    for rule in rules:
        strength, lever = f"{rule.strength:.2f}", lever_of(rule, levers)
        standing = "left out" if rule.id in left_out else rule.standing
        rows.append((rule.id, strength, standing, rule.verdict, rule.scope, lever, rule.evidence_count, rule.text))
    listing = id_table(("id", ">strength", "standing", "trial", "scope", "lever", ">evidence", "rule"), rows)
    share = percent(corroborated_share(rules))
    show(listing, "", f"{counted(len(rules), 'rule')}, {share} with more than one piece of evidence.")
    if missing := sum(rule.id in left_out for rule in rules):
        show(f"The prompt has no room for {counted(missing, 'rule')}. Shorten or stop some, or raise prompt_chars.")


def show_rule(
    rule: Intention, history: Sequence[Intention], zone: tzinfo, *, is_left_out: bool = False, evidence_shown: int = 10
) -> None:
    show(text(rule.text, "bold"), rule.reason, "")
    show(f"{rule.id}: {rule.standing} at {rule.strength:.2f}, for {whom(rule)}, since {local(rule.created, zone)}")
    if is_left_out:
        show(f"It is {LEFT_OUT}.")
    if rule.promotes:
        show(f"It promotes the {rule.dimension} {', '.join(rule.promotes)}.")
    if rule.said_by:
        show(f"The {rule.said_by} stated it{f' in turn {rule.said_in}' if rule.said_in else ''}.")
    if rule.verdict:
        show(verdict_in_words(rule.trial), *map(score_in_words, rule.trial.scores if rule.trial else ()))
    if rule.category == "variety":
        show(f"If this one-sidedness is wanted, give the dimension {rule.dimension} `variety = false` in the profile.")
    if references := rule.references[-evidence_shown:]:
        analysed = f" of {rule.turns_analysed:,} analysed" if rule.turns_analysed else ""
        newest = f" The newest {len(references)}:" if len(references) < rule.evidence_count else ""
        show("", f"Evidence: {counted(rule.evidence_count, 'turn')}{analysed}.{newest}")
        show(table(("turn", "time", "seen"), ((r.turn_id, local(r.time, zone), r.seen or None) for r in references)))
    if history:
        rows = ((local(past.updated, zone), past.change, f"{past.strength:.2f}", past.why) for past in history)
        show("", "History:", table(("time", "change", ">strength", "why"), rows))


def show_trial(formed: Intention, rule: Intention) -> None:
    """Show why a rule formed, what its trial found, and what that did to its strength. *formed* is its first state."""
    show(text(rule.text, "bold"), f"Why: {formed.reason}", "", verdict_in_words(rule.trial))
    show(f"Its strength has gone from {formed.strength:.2f} to {rule.strength:.2f}.")


def show_changes(rules: Sequence[Intention]) -> None:
    for rule in rules:
        show(text(f"{rule.change} {rule.id} ({rule.strength:.2f}): {rule.text}", "bold"), f"  {rule.why}")


def show_cycle(cycle: Reflection) -> None:
    whose = f"{counted(cycle.turns, 'turn')} of {cycle.pair.user_id}/{cycle.pair.character_id}"
    if cycle.status == "not_enough_data":
        show(f"Not enough data in {whose}.")
    else:
        found = f"{counted(len(cycle.findings), 'pattern')}, {counted(len(cycle.formed), 'new intention')}"
        show(f"Reflected on {whose}: {found}, {len(cycle.changed)} changed.")
    if cycle.formed or cycle.changed:
        show("")
        show_changes([*cycle.formed, *cycle.changed])
    for step in cycle.steps:
        show(f"The character's {step.dimension} has shifted by {step.size:g} towards {', '.join(step.values)}.")
    if cycle.topics:
        show("")
        show_topics(cycle.topics)
    if cycle.notes:
        show("", *(text(note.text, "dim") for note in cycle.notes))


def show_topics(topics: Sequence[Topic]) -> None:
    rows = ((topic.id, f"{topic.salience:.2f}", _gate(topic), topic.subject, topic.reason) for topic in topics)
    show(id_table(("topic", ">salience", "status", "subject", "reason"), rows))


def show_diagnosis(diagnosis: Diagnosis) -> None:
    for rule in diagnosis.examined:
        show(text(f"{rule.id}: {rule.text}", "bold"))
        found = [symptom for symptom in diagnosis.symptoms if rule.id in symptom.rules]
        for symptom in found:
            pairing = symptom.kind in ("doubled", "contradicted", "alike")
            other = "".join(f" ({other})" for other in symptom.rules if pairing and other != rule.id)
            show(f"  {symptom.kind.replace('_', ' ')}{other}: {symptom.text}")
        if not found:
            show(text("  Stored and active; nothing is in its way.", "dim"))
    show(*(symptom.text for symptom in diagnosis.symptoms if not symptom.rules))
    if not (diagnosis.examined or diagnosis.symptoms):
        show("No rule is active. To ask about one, give its id or some of its words.")


def whom(rule: Intention) -> str:
    if rule.pair:
        return f"{rule.pair.user_id}/{rule.pair.character_id}"
    return f"the project {rule.project}" if rule.project else "everyone"


def _gate(topic: Topic) -> str:
    return f"known from {topic.known_from}" if topic.known_from else topic.status
