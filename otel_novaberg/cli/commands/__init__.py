"""One module for each subcommand, named like it. It defines the function `command`."""
