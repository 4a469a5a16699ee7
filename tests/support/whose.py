"""For tests of origins and call sites."""

import linecache


def whose(endings):
    """Each ending's origin, and the comment that ends its call site's line."""
    found = []
    for ending in endings:
        path, _, line = (ending.call_site or ":0").rpartition(":")
        text = linecache.getline(path, int(line))
        found.append((ending.origin, text.rpartition("# ")[2].strip() if "# " in text else ending.call_site))
    return found
