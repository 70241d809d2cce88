"""The `nrwatch` command."""
