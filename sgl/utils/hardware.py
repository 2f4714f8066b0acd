"""The hardware names that run records and benchmark tables cite."""

import platform
import re
from pathlib import Path


def get_device_name(device: str) -> str:
    """The model name of a resolved device: "cpu" or "cuda:N"."""
    if device != "cpu":
        import torch

        return torch.cuda.get_device_name(device)
    cpu_info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    return match[1] if match else platform.processor() or platform.machine()
