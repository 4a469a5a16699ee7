"""The two Grafana dashboards, in the classic JSON format, which older Grafanas import too."""
