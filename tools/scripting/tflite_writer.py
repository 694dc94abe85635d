"""Writes small TFLite models, through the schema classes that LiteRT ships."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tools.scripting.arrays import Array


class TfliteWriter:
    """Tensors are known by their numbers."""

    def __init__(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], inputs=[], operators=[])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )

    def tensor(self, shape: Sequence[int], dtype: str = "float32", buffer: int = 0) -> int:
        number = len(self.graph.tensors)
        kind = getattr(schema.TensorType, dtype.upper())
        self.graph.tensors.append(
            schema.TensorT(shape=list(shape), type=kind, buffer=buffer, name=f"t{number}")
        )
        return number

    def input(self, shape: Sequence[int], dtype: str = "float32") -> int:
        self.graph.inputs.append(number := self.tensor(shape, dtype))
        return number

    def variable(self, shape: Sequence[int], dtype: str = "float32") -> int:
        self.graph.tensors[number := self.tensor(shape, dtype)].isVariable = True
        return number

    def subgraph(self) -> "TfliteWriter":
        """The model's next one."""
        added = TfliteWriter()
        added.model = self.model
        added.graph.outputs = []
        self.model.subgraphs.append(added.graph)
        return added

    def constant(self, values: Array) -> int:
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(values.shape, values.dtype.name, len(self.model.buffers) - 1)

    def quantize(self, number: int, scales: Sequence[float], zero_points: Sequence[int], dim: int = 0) -> int:
        self.graph.tensors[number].quantization = schema.QuantizationParametersT(
            scale=list(scales), zeroPoint=list(zero_points), quantizedDimension=dim
        )
        return number

    def operator(
        self,
        kind: str,
        inputs: Sequence[int],
        shape: Sequence[int],
        options: str = "",
        dtype: str = "float32",
        count: int = 1,
        **fields: Any,
    ) -> int:
        """`options` names a table of the schema, such as "Conv2DOptions", and `fields` fill it.

        Gives the first output, or -1.
        """
        code = getattr(schema.BuiltinOperator, kind)
        self.model.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code)
        )
        outputs = [self.tensor(shape, dtype) for _ in range(count)]
        added = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes) - 1, inputs=list(inputs), outputs=outputs
        )
        if options:
            added.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            added.builtinOptions = getattr(schema, options + "T")(**fields)
        self.graph.operators.append(added)
        return outputs[0] if outputs else -1

    def finish(self, outputs: Sequence[int]) -> bytes:
        self.graph.outputs = list(outputs)
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
