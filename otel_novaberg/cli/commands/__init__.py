"""One module for each subcommand, named like it. It defines `command`: a function, or a `Typer` with several."""
