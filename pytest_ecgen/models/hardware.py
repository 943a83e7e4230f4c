"""A description of the hardware that a timing was measured on."""

import platform
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from joblib import cpu_count

from pytest_ecgen.models.inference_context import get_loaded_torch


def describe_hardware(devices: Sequence[Any]) -> str:
    """Return the GPU models, CPU model and usable core count, with nothing host-specific."""
    gpus = [get_loaded_torch().cuda.get_device_name(device) for device in devices]
    core_count = cpu_count()
    return ", ".join([*gpus, _get_cpu_model(), f"{core_count} core{'s' * (core_count > 1)}"])


def _get_cpu_model() -> str:
    # `platform.processor` names the model only on Windows.
    if platform.system() == "Linux":
        match = re.search(r"^model name\s*:(.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
        name = match[1] if match else platform.machine()
    elif platform.system() == "Darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        name = subprocess.check_output(command, text=True)
    else:
        name = platform.processor()
    return " ".join(name.split())
