"""The built-in profiles, and loading others from TOML or an entry point."""
