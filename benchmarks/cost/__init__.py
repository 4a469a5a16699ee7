"""`make bench`: whystop's cost, and what it shows of an ending, beside other instrumentations."""
