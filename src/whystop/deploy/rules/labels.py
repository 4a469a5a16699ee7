"""The labels that the rules, the routes and the dashboards share."""

MODEL, WORKLOAD, ORIGIN = "gen_ai_request_model", "whystop_workload", "whystop_origin"
VERSION, SERVER = "service_version", "server_address"
CAUSE, SOURCE, FINDING = "whystop_cause", "whystop_cancellation_source", "whystop_finding_name"
EDGE = ("span_kind", "whystop_rpc_peer")
RELAYED = "whystop_relayed_for"
"""The label on what a gateway counts for the service that called it."""
REPORTER = "whystop_reporter"
"""The service that sent a count, which is the count's own service or that one's gateway."""
FOLLOWS = "whystop_follows"
"""The label of an alert that is part of another's fault: that of its `route`, `workload` or a `shared`
one."""
