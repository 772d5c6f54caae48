"""What people call Novaberg's nodes and values."""

from otel_novaberg.model.vocabulary import Vocabulary

VOCABULARY = Vocabulary()
