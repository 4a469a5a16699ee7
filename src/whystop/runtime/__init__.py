"""The process's side: settings, one call's life, our own faults, forks and exit."""
