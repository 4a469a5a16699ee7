"""The `whystop` command."""
