"""What the proxy costs, beside a direct connection, nginx and the LiteLLM proxy: `make bench-proxy`."""
