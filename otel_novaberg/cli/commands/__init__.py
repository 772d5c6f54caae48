"""The subcommands. A module defines `command` and is named like it, or is one of the groups that `main` lists."""
