"""Compiles CUDA source with g++, and runs it on the CPU."""

import ctypes
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from sgl.backends.cuda.runtime import BLOCK_SIZE, convert_argument

_SANITIZER_FLAGS = "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"


def list_kernel_names(source):
    return re.findall(r"__global__ void (\w+)", source.read_text())


@cache
def _compile_library(source):
    if sys.platform != "linux" or shutil.which("g++") is None:
        pytest.skip("running the CUDA source on the CPU needs Linux and g++")
    text = source.read_text() + "".join(f"\nEXPORT({name})" for name in list_kernel_names(source))
    header = Path(__file__).with_name("cuda_on_cpu.h")
    with tempfile.TemporaryDirectory() as directory:
        library_path = f"{directory}/kernels.so"
        flags = "-std=c++20", "-O1", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", *_SANITIZER_FLAGS
        command = ["g++", *flags, *source.options, "-include", header, "-x", "c++", "-", "-o", library_path]
        subprocess.run(command, input=text, text=True, check=True)
        return ctypes.CDLL(library_path)


def launch(source, name, block_count, arguments):
    values = [np.array(convert_argument(argument)) for argument in arguments]
    pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
    sizes = (ctypes.c_int * (len(values) + 1))(*(value.itemsize for value in values), 0)
    assert getattr(_compile_library(source), f"launch_{name}")(block_count, BLOCK_SIZE, pointers, sizes) == 0
