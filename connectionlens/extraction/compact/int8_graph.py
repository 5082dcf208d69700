"""Builds the encoder layers between two exits as one OpenVINO graph."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from connectionlens.extraction.backends.openvino_backend import FloatArray, import_openvino
from connectionlens.extraction.compact.int8_layers import FloatMatMul, Node

_NORM_EPSILON = 1e-5
_HEAD_COUNT = 12


class StageGraphBuilder:
    """A graph over subwords that are packed end to end, and padded only for attention.

    Its inputs are the subwords' hidden states, the subword index at each padded position, an additive mask
    for the padding, and the padded position of each subword. Its outputs are the new states and the logits.
    """

    def __init__(self, weights: Mapping[str, FloatArray], layers: FloatMatMul) -> None:
        self._weights, self._layers, self._op = weights, layers, import_openvino().opset13
        self._width = len(weights["input_norm.bias"])
        self._states = self._op.parameter([-1, self._width], np.float32)
        self._subword_indices = self._op.parameter([-1, -1], np.int64)
        self._mask = self._op.parameter([-1, 1, 1, -1], np.float32)
        self._padded_positions = self._op.parameter([-1], np.int64)

    def build(self, layer_indices: range) -> Any:
        op, weights = self._op, self._weights
        states = (
            self._apply_layer_norm(self._states, "input_norm") if layer_indices.start == 0 else self._states
        )
        for index in layer_indices:
            prefix = f"layers.{index}"
            states = self._apply_layer_norm(
                op.add(self._apply_attention(states, prefix), states), f"{prefix}.attention_norm"
            )
            intermediate = self._apply_linear(self._layers.convert_input(states), f"{prefix}.intermediate")
            update = self._layers.convert_output(
                self._apply_linear(op.gelu(intermediate, "erf"), f"{prefix}.output")
            )
            states = self._apply_layer_norm(op.add(update, states), f"{prefix}.output_norm")
        head = f"heads.{layer_indices.stop}"
        logits = op.add(
            op.matmul(states, weights[f"{head}.weight"], False, True), weights[f"{head}.bias"][None]
        )
        inputs = [self._states, self._subword_indices, self._mask, self._padded_positions]
        return import_openvino().Model([states, logits], inputs)

    def _apply_attention(self, states: Node, prefix: str) -> Node:
        op, layers = self._op, self._layers
        source, swap_axes = layers.convert_input(states), np.array([0, 2, 1, 3])

        def project_states(part: int, factor: float = 1.0) -> Node:
            rows = slice(part * self._width, (part + 1) * self._width)
            packed = layers.convert_output(
                self._apply_linear(source, f"{prefix}.query_key_value", rows, factor)
            )
            padded = op.gather(packed, self._subword_indices, 0)
            return op.transpose(op.reshape(padded, np.array([0, 0, _HEAD_COUNT, -1]), True), swap_axes)

        scores = op.add(
            op.matmul(
                project_states(0, (self._width // _HEAD_COUNT) ** -0.5), project_states(1), False, True
            ),
            self._mask,
        )
        context = op.transpose(op.matmul(op.softmax(scores, 3), project_states(2), False, False), swap_axes)
        context = op.gather(
            op.reshape(context, np.array([-1, self._width]), False), self._padded_positions, 0
        )
        return layers.convert_output(
            self._apply_linear(layers.convert_input(context), f"{prefix}.attention_output")
        )

    def _apply_linear(self, source: Node, name: str, rows: slice = slice(None), factor: float = 1.0) -> Node:
        weight, bias = (
            self._weights[f"{name}.{part}"][rows] * np.float32(factor) for part in ("weight", "bias")
        )
        return self._layers.apply_linear(source, self._weights[f"{name}.input_range"], weight, bias)

    def _apply_layer_norm(self, source: Node, name: str) -> Node:
        op = self._op
        standardized = op.mvn(source, np.array([1]), True, _NORM_EPSILON, "inside_sqrt")
        weight, bias = (self._weights[f"{name}.{part}"][None] for part in ("weight", "bias"))
        return op.add(op.multiply(standardized, weight), bias)
