"""Gets or exports the models of tools.checks.shipped_models, each by its makers' own tools.

Run it with build/frameworks/bin/python, after `tools/setup --frameworks`.
The weights come from huggingface.co and the silero-vad package, but YOLO11n's are random.
"""

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from onnxruntime.transformers import optimizer

MINILM = "Xenova/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def download(repository: str, name: str, file: Path) -> None:
    shutil.copy(hf_hub_download(repository, name), file)


def copy_silero(name: str, file: Path) -> None:
    package = importlib.util.find_spec("silero_vad")
    assert package is not None and package.origin is not None
    shutil.copy(Path(package.origin).with_name("data") / name, file)


def fuse_minilm(has_halves: bool, file: Path) -> None:
    model = optimizer.optimize_model(hf_hub_download(MINILM, "onnx/model.onnx"), "bert", 12, 384)
    if has_halves:
        model.convert_float_to_float16()
    model.save_model_to_file(str(file))


def export_with_optimum(repository: str, task: str, folder: Path) -> None:
    command = [
        sys.executable,
        "-m",
        "optimum.exporters.onnx",
        "--model",
        repository,
        "--task",
        task,
        str(folder),
    ]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": f"{sys.prefix}/optimum"})


def build_with_genai(precision: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        flags = ["-m", SMOLLM2, "-p", precision, "-e", "cpu", "-c", cache, "-o", str(folder)]
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        subprocess.run([*builder, *flags, "--extra_options", "hf_token=false"], check=True)


def export_yolo(file: Path) -> None:
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false"}  # It reads them as it is imported.
    import ultralytics

    torch.manual_seed(0)
    model = ultralytics.YOLO("yolo11n.yaml")
    # Without statistics that fit the random weights, all boxes would have one score.
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad(), tempfile.TemporaryDirectory() as scratch:
        model.model.train()(torch.rand(1, 3, 640, 640))
        model.model.pt_path = f"{scratch}/yolo.pt"  # Where it exports to.
        shutil.copy(model.export(format="onnx", opset=18, simplify=False, nms=True, conf=0.001), file)


EXPORTERS: dict[str, Callable[[Path], None]] = {
    "silero_vad.onnx": partial(copy_silero, "silero_vad.onnx"),
    "silero_vad_sequence.onnx": partial(copy_silero, "silero_vad_16k_sequence.onnx"),
    "whisper": partial(export_with_optimum, "openai/whisper-tiny", "automatic-speech-recognition-with-past"),
    "yolo11n_nms.onnx": export_yolo,
    "minilm.onnx": partial(download, MINILM, "onnx/model.onnx"),
    "minilm_quantized.onnx": partial(download, MINILM, "onnx/model_quantized.onnx"),
    "minilm_fused.onnx": partial(fuse_minilm, False),
    "minilm_fused_fp16.onnx": partial(fuse_minilm, True),
    "smollm2_optimum": partial(export_with_optimum, SMOLLM2, "text-generation-with-past"),
    "smollm2": partial(build_with_genai, "fp32"),
    "smollm2_q4": partial(build_with_genai, "int4"),
    "piper.onnx": partial(download, "rhasspy/piper-voices", PIPER_VOICE),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what is there already stays")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, exporter in EXPORTERS.items():
        if not (folder / name).exists():
            exporter(folder / name)


if __name__ == "__main__":
    main()
