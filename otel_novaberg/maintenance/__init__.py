"""Looking after a store: its health, and erasing what a user wants gone."""
