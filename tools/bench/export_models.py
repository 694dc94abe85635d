"""Exports the models that people benchmark to ONNX, in float32 and in int8.

Run it with build/frameworks/bin/python, after `tools/setup --frameworks`.
The weights come from huggingface.co, but YOLO11n's are random.
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from onnxruntime.tools.onnx_model_utils import fix_output_shapes, make_input_shape_fixed

IMAGE = (1, 3, 224, 224)
TOKENS = 128
CALIBRATION_IMAGES = 4


class LastHiddenState(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Any) -> Any:
        return self.model(x).last_hidden_state


def export(module: Any, file: Path, shape: tuple[int, ...] = IMAGE) -> None:
    torch.onnx.export(module.eval(), (torch.zeros(shape),), file, opset_version=18, dynamo=False)


def export_timm(name: str, file: Path) -> None:
    export(timm.create_model(name, pretrained=True), file)


def export_dinov2(file: Path) -> None:
    export(LastHiddenState(transformers.AutoModel.from_pretrained("facebook/dinov2-small")), file)


def export_minilm(file: Path) -> None:
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    for each in model.graph.input:
        make_input_shape_fixed(model.graph, each.name, [1, TOKENS])
    fix_output_shapes(model)
    onnx.save(model, file)


def export_yolo(file: Path) -> None:
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false"}  # It reads them as it is imported.
    import ultralytics

    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        model = ultralytics.YOLO("yolo11n.yaml")
        model.model.pt_path = f"{scratch}/yolo.pt"  # Where it exports to.
        shutil.copy(model.export(format="onnx", opset=18, simplify=False), file)


EXPORTERS: dict[str, Callable[[Path], None]] = {
    "resnet18": partial(export_timm, "resnet18.a1_in1k"),
    "resnet50": partial(export_timm, "resnet50.a1_in1k"),
    "mobilenetv2": partial(export_timm, "mobilenetv2_100.ra_in1k"),
    "efficientnet_b0": partial(export_timm, "efficientnet_b0.ra_in1k"),
    "convnext_atto": partial(export_timm, "convnext_atto.d2_in1k"),
    "dinov2_small": export_dinov2,
    "minilm": export_minilm,
    "yolo11n": export_yolo,
}
TRANSFORMERS = ("dinov2_small", "minilm")


class RandomImages(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, model: Path) -> None:
        (described,) = onnx.load(model).graph.input
        shape = [dim.dim_value for dim in described.type.tensor_type.shape.dim]
        images = np.random.default_rng(0).uniform(-1, 1, (CALIBRATION_IMAGES, *shape)).astype(np.float32)
        self._feeds = ({described.name: image} for image in images)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._feeds, None)


def quantize(source: Path, file: Path) -> None:
    """As ONNX Runtime's manual advises: dynamic for transformers, and static QDQ for the rest."""
    if source.stem in TRANSFORMERS:
        quantization.quantize_dynamic(source, file, op_types_to_quantize=["MatMul"], per_channel=True)
        return
    with tempfile.NamedTemporaryFile(suffix=".onnx") as prepared:
        quantization.quant_pre_process(source, prepared.name, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared.name,
            file,
            RandomImages(source),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what is there already stays")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, exporter in EXPORTERS.items():
        source, quantized = folder / f"{name}.onnx", folder / f"{name}_int8.onnx"
        if not source.exists():
            exporter(source)
        if not quantized.exists():
            quantize(source, quantized)


if __name__ == "__main__":
    main()
