"""How a real vLLM runs on a CPU, with its call-outs off. As a program, it prepares the environment."""

import sysconfig
from importlib import metadata
from pathlib import Path

from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 128
SETTINGS = {
    "dtype": "float32",
    "max_model_len": CONTEXT,
    "max_num_seqs": 16,
    "max_num_batched_tokens": CONTEXT,
}
VARIABLES = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TORCH_COMPILE_DISABLE": "1",  # or the sampler is compiled at its first use, which takes a minute
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
}


def model_folder(offline=True):
    return snapshot_download(
        MODEL, allow_patterns=["*.json", "*.safetensors", "merges.txt"], local_files_only=offline
    )


if __name__ == "__main__":
    model_folder(offline=False)
    # vLLM tells its platform, and `vllm serve` its version, from a distribution that is named `vllm`.
    version = f"{metadata.version('vllm-cpu')}+cpu"
    folder = Path(sysconfig.get_path("purelib"), f"vllm-{version}.dist-info")
    folder.mkdir(exist_ok=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: vllm\nVersion: {version}\n")
