"""How Nova words her intentions, and what she reflects on."""

from otel_novaberg.model.outlook import Outlook

OUTLOOK = Outlook()
