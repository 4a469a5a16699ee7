"""Seeded random calls, checked row by row against a decoding loop that shares no code with `generate`."""

import random
from collections import Counter
from dataclasses import dataclass

import torch

from tests.support.tiny_model import END, PAD, PIECES, tiny

WORDS = range(2, len(PIECES))


@dataclass
class SumIs:
    """A criterion of the application's: the last two tokens add up to a number."""

    total: int

    def __call__(self, input_ids, scores, **kwargs):
        return input_ids[:, -2:].sum(1) == self.total


@dataclass
class Case:
    prompts: list
    limit: int
    as_max_length: bool
    ends: list
    pad: int
    stops: list
    total: int | None
    forced: bool

    @classmethod
    def draw(cls, chance):
        ends = chance.sample([END, *WORDS], chance.choice([0, 1, 1, 2, 3]))
        stops = {
            "".join(chance.choices("aabbcd \n", k=chance.randint(1, 3))) for _ in range(chance.randint(0, 4))
        }
        return cls(
            prompts=[chance.choices(WORDS, k=chance.randint(1, 6)) for _ in range(chance.randint(1, 4))],
            limit=chance.randint(1, 12),
            as_max_length=chance.random() < 0.25,
            ends=ends,
            pad=chance.choice([PAD, *ends]),
            stops=chance.sample(sorted(stops), len(stops)),
            total=chance.randint(10, 28) if chance.random() < 0.4 else None,
            forced=bool(ends) and chance.random() < 0.15,
        )

    def generate(self, loaded, **options):
        """The new tokens of each returned row."""
        batch = loaded.tokenizer.pad({"input_ids": self.prompts}, return_tensors="pt")
        width = batch.input_ids.shape[1]
        options |= (
            {"max_length": width + self.limit} if self.as_max_length else {"max_new_tokens": self.limit}
        )
        output = loaded.model.generate(
            **batch,
            eos_token_id=self.ends or None,
            pad_token_id=self.pad,
            forced_eos_token_id=self.ends[0] if self.forced else None,
            stop_strings=self.stops or None,
            tokenizer=loaded.tokenizer,
            stopping_criteria=[] if self.total is None else [SumIs(self.total)],
            **options,
        )
        return output[:, width:].tolist()

    def decode(self, prompt, next_token):
        """One row alone, a token at a time. Gives its tokens and (cause, stop, count, remaining)."""
        written = []
        text = "".join(PIECES[token] for token in prompt)
        while True:
            last = len(written) + 1 == self.limit
            token = self.ends[0] if self.forced and last else next_token(prompt + written)
            written.append(token)
            stop = None
            for character in PIECES[token]:
                text += character
                stop = stop or max(
                    (each for each in self.stops if text.endswith(each)), key=len, default=None
                )
            if stop:
                cause = "stop_sequence"
            elif sum((prompt + written)[-2:]) == self.total:
                cause = "custom_criteria"
            elif token in self.ends and not (self.forced and last):
                cause = "end_of_turn"
            elif last:
                cause = "max_tokens"
            else:
                continue
            return written, (cause, stop, len(written), self.limit - len(written))


def reported(rows):
    return [
        (row.cause.value, row.stop_sequence, row.tokens_generated, row.tokens_remaining) for row in rows()
    ]


def test_greedy_batches_agree_with_a_plain_loop(rows):
    causes, mixed = Counter(), 0
    for seed in range(600):
        case, loaded = Case.draw(random.Random(seed)), tiny(seed % 3)

        @torch.no_grad()
        def likeliest(tokens, model=loaded.model):
            ids = torch.tensor([tokens])
            return int(
                model(ids, attention_mask=torch.ones_like(ids), use_cache=False).logits[0, -1].argmax()
            )

        expected = [case.decode(prompt, likeliest) for prompt in case.prompts]
        returned = case.generate(loaded)
        assert [row[: len(tokens)] for row, (tokens, _) in zip(returned, expected, strict=True)] == [
            tokens for tokens, _ in expected
        ], (seed, case)
        assert reported(rows) == [ending for _, ending in expected], (seed, case)
        seen = [ending[0] for _, ending in expected]
        causes.update(seen)
        mixed += len(set(seen)) > 1
    assert (
        min(causes[each] for each in ("stop_sequence", "custom_criteria", "end_of_turn", "max_tokens")) > 40
    )
    assert mixed > 150


def test_sampled_and_beam_rows_agree_with_a_replay_of_their_tokens(rows):
    causes = Counter()
    for seed in range(1000, 1400):
        chance = random.Random(seed)
        case = Case.draw(chance)
        beams = chance.choice([1, 2, 3])
        copies = chance.randint(1, 3 if beams == 1 else beams)
        # A forced end leaves beam search fewer live candidates than rows to return.
        case.forced &= beams == 1
        torch.manual_seed(seed)
        returned = case.generate(
            tiny(seed % 3),
            num_beams=beams,
            num_return_sequences=copies,
            do_sample=beams == 1 or seed % 4 == 0,
        )
        expected = []
        for index, row in enumerate(returned):
            replay = iter(row)
            expected.append(case.decode(case.prompts[index // copies], lambda _, at=replay: next(at))[1])
        assert reported(rows) == expected, (seed, case)
        causes.update((beams > 1, ending[0]) for ending in expected)
    assert len(causes) == 8
    assert min(causes.values()) > 15
