"""A report as people see it. The terminal and the page draw the same tables."""
