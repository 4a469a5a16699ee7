"""How servers say that a generation ended. All of it is data: a new server is a row here and a test.

Words are matched whichever server says them, because a gateway hides which one is behind it.
"""

from whystop.model.vocabulary import Cause

# Finish reasons, in lower case, at face value. Case and separators do not count.
_WORDS = {
    Cause.END_OF_TURN: (
        "stop",  # OpenAI, and all who follow it
        "completed",  # Responses
        "complete",  # Cohere
        "end_turn",  # Anthropic
        "end",  # some compatible servers
        "eos",  # Together
        "eos_token",  # TGI
        *("finish", "finished"),  # Titan
        "endoftext",  # Jurassic
    ),
    Cause.STOP_SEQUENCE: ("stop_sequence", "stop_criteria_met"),  # Anthropic, TGI; Titan
    Cause.TOOL_CALL: (
        "tool_calls",  # OpenAI
        "function_call",  # OpenAI
        "tool_use",  # Anthropic
        "tool_call",  # Cohere
    ),
    Cause.MAX_TOKENS: (
        "length",  # OpenAI
        "max_output_tokens",  # Responses
        "max_tokens",  # Anthropic, Gemini
    ),
    Cause.CONTEXT_WINDOW: (
        "model_context_window_exceeded",  # Anthropic
        "model_length",  # Mistral
        "error_limit",  # Cohere
    ),
    Cause.SERVER_LIMIT: ("max_messages",),  # Responses
    Cause.TIME_LIMIT: (
        "reasoning_deadline_exceeded",  # Responses
        "server_timeout",  # Anthropic
        "timeout",  # Cohere
    ),
    Cause.REPETITION: ("repetition",),  # vLLM
    Cause.CONTENT_FILTER: (
        "content_filter",  # OpenAI, Azure
        "content_filtered",  # Bedrock
        "guardrail_intervened",  # Bedrock
        "sensitive",  # Z.ai
        *("safety", "recitation", "blocklist", "prohibited_content", "spii", "image_safety"),  # Gemini
        *("language", "model_armor", "escalation", "image_prohibited_content", "image_recitation"),  # Gemini
        "error_toxic",  # Cohere
    ),
    Cause.REFUSAL: ("refusal",),  # Anthropic
    Cause.CANCELLED: (
        "abort",  # vLLM, SGLang
        "cancelled",  # Responses
    ),
    Cause.ERROR: (
        "error",  # Mistral, OpenRouter, Together
        "failed",  # Responses
        "insufficient_system_resource",  # DeepSeek
        "schema_enforcement_failed",  # Anthropic
        "network_error",  # Z.ai
        *("function_call_filter", "malformed_function_call", "unexpected_tool_call"),  # Gemini
        *("too_many_tool_calls", "missing_thought_signature", "malformed_response", "no_image"),  # Gemini
        "pup_limited_disabled",  # Gemini
        *("malformed_model_output", "malformed_tool_use"),  # Bedrock
    ),
    Cause.PAUSED: (
        "pause_turn",  # Anthropic
        "compaction",  # Anthropic
        "steered",  # Responses
        "continuation",  # Gemini
    ),
    Cause.QUEUED: ("queued", "in_progress"),  # Responses
}
CLAIMS = {word: cause for cause, words in _WORDS.items() for word in words}

_SUCCESS = "stop|stopped|end|eos|finish|finished|complete|completed|done|normal|success"
# For any other word: patterns for its parts, in lower case and joined by spaces. The first that fits decides.
REASON_PARTS = {
    "no|not|non|without|unknown|unspecified": Cause.UNKNOWN,
    "filter(?:ed)?|safety|unsafe|block(?:ed)?|moderat(?:ed|ion)|guardrails?": Cause.CONTENT_FILTER,
    "policy|toxic": Cause.CONTENT_FILTER,
    "refus(?:al|ed)": Cause.REFUSAL,
    "context": Cause.CONTEXT_WINDOW,
    "timeout|timed out|time limit|max time|deadline": Cause.TIME_LIMIT,
    "errors?|fail(?:ed|ure)?|exception|malformed|invalid|overloaded|quota|rate|throttled": Cause.ERROR,
    "cancel(?:l?ed)?|abort(?:ed)?|interrupt(?:ed)?": Cause.CANCELLED,
    "length|truncated|max (?:\\w+ )?tokens?|tokens? limit|output limit": Cause.MAX_TOKENS,
    "repetition|repeat(?:ed)?|loop": Cause.REPETITION,
    "(?:tool|function)s? (?:calls?|use)": Cause.TOOL_CALL,
    "stop (?:sequences?|strings?|words?)": Cause.STOP_SEQUENCE,
    f"^(?:{_SUCCESS})(?: (?:{_SUCCESS}|of|turn|text))*$": Cause.END_OF_TURN,
}

CALLERS_REASONS = frozenset({"client_cancelled", "interrupted"})
"""The server cancelled because its caller asked it to."""
GUARDRAIL_ACTION = "amazon-bedrock-guardrailAction"

NATURAL_ENDS = frozenset({"eos", "eos_token"})
"""Said only by servers that have another word for a matched stop."""
NATIVE_NATURAL_ENDS = frozenset({"end_turn"})
"""Where a gateway quotes the provider, these rule out a stop. Copies of Anthropic's API say it of stops
too."""

# Fields and names that identify a server or a model.
LLAMA_CPP_ID = r"chatcmpl-(?=.*[A-Z])[A-Za-z0-9]{32}"
OLLAMA_FINGERPRINT = "fp_ollama"
CUT_SHORT = "gemini"
"""This is in the name of a model whose count may end a few tokens under the limit that cut it."""
SHOW_ALL_TOKENS = r"llama|qwen|mi[sx]tral|gemma|\bphi-?\d|smollm|deepseek|gpt-3\.5|gpt-4(?:o|\.1|-|\Z)"
"""This matches the name of a model that does not reason, or whose servers show its reasoning in full."""

# Paths inside a chat or completions choice.
REASON_PATHS = (
    ("finish_reason",),
    ("finish_details", "type"),  # OpenAI's early vision models
)
NATIVE_REASON_PATHS = (
    ("native_finish_reason",),  # OpenRouter
    ("provider_specific_fields", "native_finish_reason"),  # LiteLLM
)
MATCHED_STOP_PATHS = (
    ("stop_reason",),  # vLLM
    ("matched_stop",),  # SGLang
    ("provider_specific_fields", "stop_reason"),  # either of them behind LiteLLM
    ("provider_specific_fields", "matched_stop"),
)
"""Each holds a stop string, a token id, or null for the end token."""

STOP_MARKERS = {
    "repetition_detected": Cause.REPETITION,  # vLLM
    "NaN happened": Cause.ERROR,  # SGLang
}
"""Found in place of a matched stop."""

REASONING_FIELDS = (
    "reasoning_content",  # DeepSeek, llama.cpp, SGLang
    "reasoning",  # Groq, Ollama, OpenRouter, vLLM
)
OTHER_OUTPUT_FIELDS = (
    "audio",  # OpenAI
    "images",  # OpenRouter, LiteLLM
    "executed_tools",  # Groq
)
ENVELOPES = ("x_groq",)
"""Top-level objects that may hold the `usage` or the `error` of a chunk."""

# An error's code or type, in lower case.
ERROR_CODES = {
    "context_length_exceeded": Cause.PROMPT_TOO_LONG,  # OpenAI, Azure, Groq
    "model_max_prompt_tokens_exceeded": Cause.PROMPT_TOO_LONG,  # GitHub Copilot
    "1261": Cause.PROMPT_TOO_LONG,  # Z.ai
    "exceed_context_size_error": Cause.PROMPT_TOO_LONG,  # llama.cpp
    "request_too_large": Cause.PROMPT_TOO_LONG,  # Anthropic
    "content_filter": Cause.CONTENT_FILTER,  # Azure
    "responsibleaipolicyviolation": Cause.CONTENT_FILTER,  # Azure
    "content_policy_violation": Cause.CONTENT_FILTER,  # OpenAI
    "image_content_policy_violation": Cause.CONTENT_FILTER,  # Responses
    "bio_policy": Cause.CONTENT_FILTER,  # OpenAI
    "cyber_policy": Cause.CONTENT_FILTER,  # OpenAI
    "misalignment_policy_violation": Cause.CONTENT_FILTER,  # OpenAI
    "data_inspection_failed": Cause.CONTENT_FILTER,  # Alibaba
    "1301": Cause.CONTENT_FILTER,  # Z.ai
    "sensitivecontentdetected": Cause.CONTENT_FILTER,  # ByteDance
    "inputtextsensitivecontentdetected": Cause.CONTENT_FILTER,  # ByteDance
    "inputimagesensitivecontentdetected": Cause.CONTENT_FILTER,  # ByteDance
    "outputtextsensitivecontentdetected": Cause.CONTENT_FILTER,  # ByteDance
}
TOO_LONG_FIELD = "string_above_max_length"
"""OpenAI's code for any string that is too long. It is about the prompt only on one of `PROMPT_FIELDS`."""
PROMPT_FIELDS = (
    r"prompt\S*|input|instructions|system|(?:messages|input)\S*\.(?:content|text|output|arguments)"
)

ERROR_MESSAGE_FIELDS = ("message", "error", "detail", "raw")
"""The last is OpenRouter's, for the provider's own words."""
OTHER_LIMITS = (
    r"rate.?limit|quota|throttl|per.min|per.day|this minute|please wait|\btpm\b"
    "|max.tokens must be less|maximum output for this model"  # Cohere
)
"""A rate limit, or a limit that is too high for any prompt. It rules out each of `ERROR_PHRASES`."""
STOP_NAMED = (
    r"(?i:param\w*|argument|field|support\w*)\b[^.]{0,40}?"
    r"(?<![\w/-])(stop|stop_sequences|stopSequences)\b(?! \w+ )"
    r"|\b(stop_sequences|stopSequences)\b|\A\W?(stop)\W? ?:"
)
"""This finds a refused stop parameter, for servers that name it only in their message."""

_CONTEXT = r"context[ _-]?(?:length|window|size|limit)"
_PASSED = r"exceed|overflow|too (?:long|large|many)|longer than|larger than|greater than|reached|is full"
_TOO_LONG = (
    f"(?:{_PASSED}).{{0,80}}{_CONTEXT}",  # LM Studio, llama.cpp, Ollama, OpenAI, SGLang, and most others
    f"{_CONTEXT}.{{0,80}}(?:{_PASSED})",  # LiteLLM, MiniMax
    f"(?:maximum|model's|configured) {_CONTEXT}",  # vLLM, DeepSeek, Mistral, OpenRouter
    "maximum (?:model|prompt|allowed input) length",  # vLLM, xAI, OpenRouter
    "(?:prompt|input|conversation) (?:is |was )?too long",  # Anthropic, Bedrock, Ollama
    r"(?:prompt|input) (?:token count|tokens|length)\b.{0,30}exceed",  # Gemini, GitHub Copilot
    "prompt exceeds max",  # Z.ai
    "exceeds the maximum number of tokens",  # Gemini
    r"max_tokens must be at least 1, got -(?:[2-9]|\d\d)",  # vLLM, which took the prompt from the window
    "exceeded model token limit",  # Kimi
    "range of input length should be",  # Alibaba
    "reduce the length of the messages",  # Groq, Cerebras
    r"`inputs` tokens \+ `max_new_tokens`|`inputs` must have less than",  # TGI, Together
    "too many (?:input |prompt )?tokens",  # Cohere, Bedrock
    "(?:prompt|输入|上下文).{0,12}(?:超长|过长|长度超)|超[过出].{0,16}上下文",  # in Chinese
)
# Regular expressions for an error's message, in lower case, where the codes say too little. The first wins.
# The Collector uses them too, so they keep to RE2's syntax.
ERROR_PHRASES = {
    "max_tokens or model output limit was reached": Cause.MAX_TOKENS,  # OpenAI
    "token repeat limit reached": Cause.REPETITION,  # Ollama
    **dict.fromkeys(_TOO_LONG, Cause.PROMPT_TOO_LONG),
    "contentpolicyviolationerror": Cause.CONTENT_FILTER,  # LiteLLM
    "violating our usage policy": Cause.CONTENT_FILTER,  # OpenAI
    "content filtering policy": Cause.CONTENT_FILTER,  # Anthropic
    "(?:in|out)put new_sensitive": Cause.CONTENT_FILTER,  # MiniMax
    "may contain sensitive information": Cause.CONTENT_FILTER,  # ByteDance
    "content exists risk": Cause.CONTENT_FILTER,  # DeepSeek
    "your input was flagged": Cause.CONTENT_FILTER,  # OpenRouter
}
_WINDOW = f"{_CONTEXT}|model length|max_model_len|token limit|must be <="
CONTEXT_SIZE = rf"\d \+ \d+ > (\d+)|(?:{_WINDOW})\D{{0,24}}(\d+)\b(?! \+)"
"""Finds the size of the context window in a message."""
_LIMIT = r"max(?:imum)?[_ ]?(?:(?:completion|output|new)[_ ]?)?tokens"
# What a message is about, where its status and its code do not say. The first that fits wins.
ERROR_TOPICS = {
    "cannot_afford": "can only afford",
    "daily_quota": r"per.day|\b[rt]pd\b|limit: 0\b",
    "api_key": "api key (?:not valid|expired)|(?:incorrect|invalid) api key",
    "credit": "credit balance|insufficient (?:balance|credits|funds)",
    "bad_tool_call": (
        "invalid sequence as part of tool|(?:fail(?:ed)? to|error) (?:pars|call)\\w* .{0,20}(?:tool|function)"
    ),
    "tool_history": (
        "tool_use.{0,80}tool_result|followed by tool mess|no tool output|thought.signature"
        "|must be passed back"
    ),
    "turn_order": "roles must alternate",
    "not_stored": "(?:item|previous response) with id .{0,120}not found",
    "no_tools": "(?:not|n't|found that) support tool|enable-auto-tool-choice|requires --jinja",
    "limit_renamed": "use .?max_completion_tokens",
    "limit_under_budget": f"{_LIMIT}.{{0,30}}greater than.{{0,20}}budget",
    "limit_too_high": (
        rf"{_LIMIT}\W{{0,3}}(?:(?:is|must be|value) )?(?:too large|less than|at most|<=|exceeds|\d+ > \d+)"
        rf"|valid range of {_LIMIT}|range of {_LIMIT} should|{_LIMIT}.{{0,30}}(?:model limit|supported range)"
    ),
    "over_quota_of_tokens": "request too large.{0,160}tokens per",
    "out_of_memory": "out of memory|more system memory",
    "tokens": r"\btokens\b",
    "bytes": (
        r"(?:payload|entity|body|image|request size) (?:size |is )?(?:too large|exceeds)"
        r"|request (?:is )?too large|\d ?(?:mb|bytes)\b"
    ),
}

# `gen_ai.provider.name` by the host's domain. Any other host goes by the client library's name.
PROVIDERS = {
    "api.openai.com": "openai",
    "openai.azure.com": "azure.ai.openai",
    "cognitiveservices.azure.com": "azure.ai.openai",
    "api.cognitive.microsoft.com": "azure.ai.openai",
    "services.ai.azure.com": "azure.ai.openai",
    "api.anthropic.com": "anthropic",
    "api.cohere.ai": "cohere",
    "api.cohere.com": "cohere",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral_ai",
    "api.perplexity.ai": "perplexity",
    "api.x.ai": "x_ai",
    "generativelanguage.googleapis.com": "gcp.gemini",
    "aiplatform.googleapis.com": "gcp.vertex_ai",
}
REGIONAL_HOSTS = {r"(?:.+\.)?bedrock[a-z-]*\.[a-z0-9.-]+\.(?:amazonaws\.com|api\.aws)": "aws.bedrock"}
"""The providers whose hosts vary, by a regular expression for the whole host."""
COMPLETIONS_DEFAULT_LIMITS = dict.fromkeys(
    ("api.openai.com", "openai.azure.com", "cognitiveservices.azure.com"), 16
)
"""The limit of a legacy completion that sends none, by the server's domain."""
COMPLETIONS_USUAL_LIMIT = 16
"""vLLM's and SGLang's. No host gives them away, so it is taken to be in force only for a reply cut there."""
INFILL_TOKENS = ("<|fim_middle|>", "<fim_middle>", "<｜fim▁end｜>", "<MID>", "<|code_middle|>")
"""A prompt that ends in one of these asks to fill a gap."""
