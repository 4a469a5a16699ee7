from tests.report.spans import causes

TRUTH = {
    "ends": "end_of_turn",
    "cut": "max_tokens",
    "tool": "tool_call",
    "filtered": "content_filter",
    "refused": "error",
    "slow": "cancelled",
    "cut-stream": "max_tokens",
}
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
REASONS = "gen_ai.response.finish_reasons"


def endings(report):
    return {(group["service"], group["model"]): causes(group) for group in report["groups"]}
