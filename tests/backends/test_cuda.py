from unittest.mock import patch

import numpy as np
import pytest
import torch

import sgl
from sgl.backends import probe, resolve_device
from sgl.backends.cuda import counts, node_sums, paths, runtime
from tests.backends import emulator
from tests.backends.emulated_gpu import emulate_gpu

COUNT_VARIANTS = (
    (torch.float32, torch.int32, False),
    (torch.int32, torch.int8, False),
    (torch.float32, torch.int8, True),
)
SOURCES = [*(counts.get_source(*variant) for variant in COUNT_VARIANTS), paths.SOURCE, node_sums.SOURCE]


@pytest.mark.parametrize("architecture", [75, 90, 120])
@pytest.mark.parametrize("source", SOURCES)
def test_nvrtc_compiles_every_kernel(architecture, source):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(source.read_text().encode(), source.filename.encode(), 0, [], [])
    options = [f"--gpu-architecture=sm_{architecture}", "--std=c++17", *source.options]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.strip(b" \0")) == (nvrtc.nvrtcResult.NVRTC_SUCCESS, b"")
    binary = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, binary)
    assert all(name.encode() in binary for name in emulator.list_kernel_names(source))


@pytest.mark.parametrize(
    "faulty_kernel", sorted({name for source in SOURCES for name in emulator.list_kernel_names(source)})
)
def test_probe_detects_each_faulty_kernel(faulty_kernel):
    def launch_and_corrupt(source, name, block_count, arguments):
        gpu.launch(source, name, block_count, arguments)
        if name == faulty_kernel:
            *_, out = (item for item in arguments if torch.is_tensor(item) and item.dtype == torch.float32)
            is_binned = name.startswith("count_by")
            out[arguments[0][slice(*arguments[1][:2].tolist())] if is_binned else 0] += 9

    with emulate_gpu() as gpu, patch.object(runtime, "launch_kernel", launch_and_corrupt):
        assert "differ" in probe.diagnose_kernels("cuda:0")


def test_probe_accepts_a_correct_device_and_reports_failures():
    with emulate_gpu():
        assert probe.diagnose_kernels("cuda:0") is None
        with patch.object(runtime, "launch_kernel", side_effect=RuntimeError("no kernel\nimage")):
            assert "no kernel image" in probe.diagnose_kernels("cuda:0")
        with patch.object(runtime, "capture_graph", lambda function, _: function() or (lambda: None)):
            assert "captured training steps differ" in probe.diagnose_kernels("cuda:0")


def test_resolve_device(monkeypatch):
    monkeypatch.setattr(probe, "diagnose_device", lambda device: "no driver")
    assert resolve_device("auto") == resolve_device(torch.device("cpu")) == "cpu"
    with pytest.raises(sgl.SglError, match="device=cuda is unusable: no driver"):
        resolve_device("cuda")
    with pytest.raises(sgl.SglError, match="auto, cpu, cuda"):
        resolve_device("gpu")
    monkeypatch.setattr(probe, "diagnose_device", lambda device: None)
    monkeypatch.setattr("torch.cuda.current_device", lambda: 1)
    assert resolve_device("auto") == resolve_device("cuda", edge_count=1) == "cuda:1"


def test_a_small_job_does_not_start_the_gpu(planted_graph, monkeypatch):
    monkeypatch.setattr(probe, "diagnose_device", lambda device: pytest.fail("the GPU was probed"))
    assert sgl.LogisticPredictor().fit(planted_graph).device_ == "cpu"
    assert len(sgl.training_table(planted_graph)) == planted_graph.num_edges


@pytest.mark.gpu
def test_features_stay_on_the_gpu_and_use_the_current_stream():
    assert probe.diagnose_device("cuda") is None
    graph = sgl.generate_graph(300_000)
    with torch.cuda.stream(torch.cuda.Stream()):
        features = sgl.edge_features(graph, graph.edges)
        assert features.is_cuda
        host_features = features.cpu()
    np.testing.assert_array_equal(host_features, sgl.edge_features(graph, graph.edges, device="cpu"))


def test_chunks_follow_free_memory_and_a_result_that_exceeds_it_goes_to_the_host(monkeypatch):
    graph, allocate = sgl.generate_graph(2500), torch.empty
    expected = sgl.edge_features(graph, graph.edges, "cpu")

    def allocate_at_most_1500_rows(shape, **options):
        if shape[0] > 1500:
            raise torch.OutOfMemoryError
        return allocate(shape, **options)

    monkeypatch.setattr(torch, "empty", allocate_at_most_1500_rows)
    with emulate_gpu(free_bytes=2**21):
        assert torch.equal(sgl.edge_features(graph, graph.edges), expected)
        with pytest.raises(sgl.SglError, match="the GPU ran out of memory"):
            sgl.SignPredictor(device="cuda").fit(graph)
