from pathlib import Path

import pytest
from transformers import AutoModelForCausalLM

from tests.support.tiny_model import tiny
from whystop.integrations.transformers.describe import model_name


@pytest.mark.parametrize(
    ("name_or_path", "name"),
    [
        ("google/flan-t5-small", "google/flan-t5-small"),
        ("gpt2", "gpt2"),
        (
            "/cache/hub/models--google--flan-t5-small/snapshots/" + "0fc9dd" * 6 + "abcd",
            "google/flan-t5-small",
        ),
        ("/srv/models/support-bot/", "support-bot"),
        ("./support-bot", "support-bot"),
        ("../runs/support-bot/checkpoint-500", "support-bot/checkpoint-500"),
        ("/models/support-bot/3/model", "support-bot/3/model"),
        ("/opt/ml/model", None),
        ("/tmp/tmpq1w2e3r4", None),
        (str(Path.home() / "model"), None),
        ("output/final_model", None),
        (".", None),
        ("", None),
    ],
)
def test_names(name_or_path, name):
    assert model_name(name_or_path) == name


def test_a_model_from_a_folder(captured, tmp_path):
    tiny().model.save_pretrained(tmp_path / "support-bot")
    AutoModelForCausalLM.from_pretrained(tmp_path / "support-bot").generate(
        **tiny().encode("a"), max_new_tokens=1
    )
    assert captured.counts("gen_ai.request.model") == {"support-bot": 1}


def test_a_model_with_no_name_goes_by_its_class(captured):
    tiny().model.generate(**tiny().encode("a"), max_new_tokens=1)
    assert captured.counts("gen_ai.request.model") == {"GPT2LMHeadModel": 1}
