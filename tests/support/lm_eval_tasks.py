"""Small tasks for lm-evaluation-harness, which need no download."""

import json

COUNTRIES = (
    "France Japan Italy Spain Germany Egypt Russia China Greece Poland Ireland Austria Norway Cuba Peru Kenya"
)
OFFLINE = {"HF_HUB_OFFLINE": 1, "HF_DATASETS_OFFLINE": 1}


def write_task(folder, name, prompt, count, **settings):
    rows = (json.dumps({"country": country}) for country in COUNTRIES.split()[:count])
    (folder / f"{name}.jsonl").write_text("\n".join(rows))
    task = {
        "task": name,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": f"{name}.jsonl"}, "cache_dir": "datasets"},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": prompt,
        "doc_to_target": "Paris",
        "generation_kwargs": settings,
        "metric_list": [{"metric": "exact_match"}],
    }
    (folder / f"{name}.yaml").write_text(json.dumps(task))
