"""Which builds of torch and ONNX Runtime are installed, with small wheels in their place."""

import hashlib
import shutil
import sys
import sysconfig

import pytest

from ndbridge.environment import cache, extras, layers, torch_builds
from ndbridge.environment.requirements_file import layer_for
from support.newcomer import write_model, write_wheel

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only on Linux has PyPI's torch CUDA"),
]
WITH_CUDA = {"torch": "2.0", "nvidia-cublas": "13.0"}


@pytest.fixture(autouse=True)
def wheels(index, tmp_path, monkeypatch):
    def pin(name, *wheels):
        lines = [
            "{}=={} ".format(*wheel.name.split("-"))
            + f"--hash=sha256:{hashlib.sha256(wheel.read_bytes()).hexdigest()}\n"
            for wheel in wheels
        ]
        (pins / f"{name}.txt").write_text("".join(lines))

    pypi, pins = index.folder / "pypi", shutil.copytree(cache.PINS, tmp_path / "pins")
    monkeypatch.setattr(cache, "PINS", pins)
    monkeypatch.setenv("PATH", str(tmp_path))  # It has no nvidia-smi.
    cublas = write_wheel(pypi, "nvidia_cublas", "13.0")
    pin("torch", write_wheel(pypi, "torch", "2.0", "nvidia-cublas"), cublas)
    pin("onnx", write_wheel(pypi, "onnxruntime", "1.0"))
    pin("onnx-gpu", write_wheel(pypi, "onnxruntime_gpu", "1.0", files={"onnxruntime.py": ""}))
    (pins / "torch-versions.txt").write_text("torch==2.0")
    write_wheel(pypi, "sentences", "1.0", "torch")
    write_wheel(index.folder / "cpu", "torch", "2.0+cpu")


def versions(layer):
    return {package.name: package.version for package in layers.packages_of(layer)}


def test_with_no_gpu_no_cuda_is_downloaded_and_torch_only_once(own, index, tmp_path):
    layer = layer_for(own, write_model(tmp_path / "model", "sentences", "torch"))
    assert versions(layer) == {"sentences": "1.0", "torch": "2.0+cpu"}
    pinned = torch_builds.pinned_layer(own, gpu=False)
    assert (pinned / layers.SITE / "torch.py").samefile(layer / layers.SITE / "torch.py")
    assert [name for name in index.downloads if "sentences" not in name] == [
        "torch-2.0+cpu-py3-none-any.whl"
    ]
    assert versions(torch_builds.pinned_layer(own, gpu=True)) == WITH_CUDA
    assert torch_builds.pinned_layer(own, gpu=False) == pinned


def test_a_gpu_gets_cuda_and_pytorchs_index_is_asked_only_for_torch(own, index, tmp_path):
    assert versions(layer_for(own, write_model(tmp_path / "a", "torch", "os"), True)) == WITH_CUDA
    layer_for(own, write_model(tmp_path / "b", "onnxruntime", "os"))
    (tmp_path / "nvidia-smi").touch(0o755)
    assert versions(layer_for(own, write_model(tmp_path / "c", "torch>1", "os"))) == WITH_CUDA
    assert [path for path in index.asked if not path.startswith("pypi/")] == []


def test_without_a_cpu_build_pypis_is_taken_with_a_warning(own, index, monkeypatch, caplog):
    shutil.rmtree(index.folder / "cpu")
    layer = torch_builds.pinned_layer(own, gpu=False)
    assert versions(layer) == WITH_CUDA
    index.asked.clear()
    monkeypatch.setenv("DJL_OFFLINE", "true")
    assert torch_builds.pinned_layer(own, gpu=False) == layer
    (warning,) = caplog.messages
    assert "several GB of CUDA. NDBRIDGE_TORCH_INDEX" in warning


@pytest.mark.skipif(sysconfig.get_platform() != "linux-x86_64", reason="there is no such build")
def test_onnx_runtime_for_a_gpu_also_serves_the_cpu_once_it_is_loaded(own, monkeypatch):
    (cpu,), (gpu,) = (extras.stack(own, extras.EXTRAS["onnx"], each) for each in (False, True))
    assert (versions(cpu), versions(gpu)) == ({"onnxruntime": "1.0"}, {"onnxruntime-gpu": "1.0"})
    assert layers.clash([gpu], [cpu]) == "onnxruntime"
    monkeypatch.setattr(sys, "path", [*sys.path, str(gpu / layers.SITE)])
    assert extras.stack(own, extras.EXTRAS["onnx"]) == [gpu]
