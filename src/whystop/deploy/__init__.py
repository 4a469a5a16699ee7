"""What `whystop init` writes: the sources of the rules, the pipeline and the dashboards."""
