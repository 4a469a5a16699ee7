"""What surrounds a call: its workload, its call site, and who cancelled it."""
