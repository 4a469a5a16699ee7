"""How servers say that a generation ended. All of it is data: a new server is a row here and a test.

Words are matched whichever server says them, because a gateway hides which one is behind it.
"""

from whystop.model.vocabulary import Cause

# Finish reasons, in lower case, at face value. A word that is not here gives the cause `unknown`.
_WORDS = {
    Cause.END_OF_TURN: (
        "stop",  # OpenAI, and all who follow it
        "completed",  # Responses
        "complete",  # Cohere
        "end_turn",  # Anthropic
        "eos",  # Together
        "eos_token",  # TGI
    ),
    Cause.STOP_SEQUENCE: ("stop_sequence",),  # Anthropic, TGI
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
    ),
    Cause.SERVER_LIMIT: ("max_messages",),  # Responses
    Cause.TIME_LIMIT: (
        "reasoning_deadline_exceeded",  # Responses
        "server_timeout",  # Anthropic
    ),
    Cause.REPETITION: ("repetition",),  # vLLM
    Cause.CONTENT_FILTER: (
        "content_filter",  # OpenAI, Azure
        "content_filtered",  # Bedrock
        "guardrail_intervened",  # Bedrock
        "sensitive",  # Z.ai
        *("safety", "recitation", "blocklist", "prohibited_content", "spii", "image_safety"),  # Gemini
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
    ),
    Cause.PAUSED: (
        "pause_turn",  # Anthropic
        "compaction",  # Anthropic
        "steered",  # Responses
    ),
    Cause.QUEUED: ("queued", "in_progress"),  # Responses
}
CLAIMS = {word: cause for cause, words in _WORDS.items() for word in words}

NATURAL_ENDS = frozenset({"end_turn", "eos", "eos_token"})
"""Said only by servers that have another word for a matched stop."""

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

STOP_MARKERS = {"repetition_detected": Cause.REPETITION}  # vLLM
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
    "string_above_max_length": Cause.PROMPT_TOO_LONG,  # OpenAI
    "exceed_context_size_error": Cause.PROMPT_TOO_LONG,  # llama.cpp
    "request_too_large": Cause.PROMPT_TOO_LONG,  # Anthropic
    "content_filter": Cause.CONTENT_FILTER,  # Azure
    "responsibleaipolicyviolation": Cause.CONTENT_FILTER,  # Azure
    "content_policy_violation": Cause.CONTENT_FILTER,  # OpenAI
    "image_content_policy_violation": Cause.CONTENT_FILTER,  # Responses
    "data_inspection_failed": Cause.CONTENT_FILTER,  # Alibaba
}
# Phrases in an error's message, in lower case, for servers whose codes say too little.
ERROR_PHRASES = {
    "maximum context length": Cause.PROMPT_TOO_LONG,  # vLLM, SGLang, DeepSeek, Mistral, OpenRouter
    "maximum model length": Cause.PROMPT_TOO_LONG,  # vLLM
    "model's context length": Cause.PROMPT_TOO_LONG,  # SGLang
    "exceeds the context window": Cause.PROMPT_TOO_LONG,  # Responses
    "prompt is too long": Cause.PROMPT_TOO_LONG,  # Anthropic
    "exceed context limit": Cause.PROMPT_TOO_LONG,  # Anthropic
    "input is too long": Cause.PROMPT_TOO_LONG,  # Bedrock
    "exceeds the maximum number of tokens": Cause.PROMPT_TOO_LONG,  # Gemini
    "`inputs` tokens + `max_new_tokens`": Cause.PROMPT_TOO_LONG,  # TGI, Together
    "maximum prompt length": Cause.PROMPT_TOO_LONG,  # xAI
    "contextwindowexceedederror": Cause.PROMPT_TOO_LONG,  # LiteLLM
    "contentpolicyviolationerror": Cause.CONTENT_FILTER,  # LiteLLM
    "violating our usage policy": Cause.CONTENT_FILTER,  # OpenAI
    "content filtering policy": Cause.CONTENT_FILTER,  # Anthropic
    "content exists risk": Cause.CONTENT_FILTER,  # DeepSeek
    "your input was flagged": Cause.CONTENT_FILTER,  # OpenRouter
}

# `gen_ai.provider.name` by the host's domain. Any other host goes by the client library's name.
PROVIDERS = {
    "api.openai.com": "openai",
    "openai.azure.com": "azure.ai.openai",
    "api.anthropic.com": "anthropic",
    "api.cohere.ai": "cohere",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral_ai",
    "api.perplexity.ai": "perplexity",
    "api.x.ai": "x_ai",
    "generativelanguage.googleapis.com": "gcp.gemini",
    "aiplatform.googleapis.com": "gcp.vertex_ai",
}
COMPLETIONS_DEFAULT_LIMITS = {"api.openai.com": 16, "openai.azure.com": 16}
"""By domain: the limit of a legacy completion that sends none."""
