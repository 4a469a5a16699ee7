from tests.report.spans import ending


def calls(cut, whole, **more):
    return [ending("max_tokens", 100, **more)] * cut + [ending(**more)] * whole
