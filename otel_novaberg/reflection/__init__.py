"""From recurring behaviour to rules with evidence: findings, intentions, feedback, topics and character."""
