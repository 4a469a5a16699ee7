"""Builds and runs the back ends on this machine, with the configuration in collector-config/."""
