LONG = "One.\n\nTwo and much more of the answer."
AT_A_STOP = {"outcome": "complete", "cause": "end_or_stop", "stop_hit": None, "findings": ["unfinished"]}
