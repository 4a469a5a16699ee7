"""A randomly initialised model over a few short tokens, so that stops and end tokens come up often."""

from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from tests.support.models import Loaded

PAD, END = 0, 1
PIECES = ["<P>", "<E>", *"abcdef \n", "ab", "ba", "abc", "ca", " a", "b c", "\n\n", "cab\n", "dd", "fed"]
CONTEXT = 48


@cache
def tiny(seed=0, context=CONTEXT):
    vocabulary = {piece.replace(" ", "Ġ").replace("\n", "Ċ"): index for index, piece in enumerate(PIECES)}
    backend = Tokenizer(models.BPE(vocabulary, merges=[]))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token=PIECES[PAD],
        eos_token=PIECES[END],
        padding_side="left",
        model_input_names=["input_ids", "attention_mask"],
    )
    config = GPT2Config(
        vocab_size=len(PIECES),
        n_positions=context,
        n_embd=16,
        n_layer=1,
        n_head=2,
        initializer_range=0.6,
        tie_word_embeddings=False,
        bos_token_id=None,
        eos_token_id=None,
        pad_token_id=PAD,
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        # Double precision, so that padding and the cache cannot tip a near tie.
        return Loaded(GPT2LMHeadModel(config).double().eval(), tokenizer)
