"""Linear layers for OpenVINO, in the form that this processor runs correctly and fastest."""

from typing import Any

import numpy as np

from connectionlens.extraction.backends.openvino_backend import (
    IS_X86,
    FloatArray,
    import_openvino,
    list_kernels,
)

Node = Any

#: Without VNNI, pairs of 8-bit products are summed in 16 bits, which saturate unless weights have 7 bits.
_MAX_WEIGHT = 63


class FloatMatMul:
    """Linear layers over a matrix with one row per subword."""

    def convert_input(self, rows: Node) -> Node:
        return rows

    def convert_output(self, output: Node) -> Node:
        return output

    def apply_linear(
        self, source: Node, input_range: FloatArray, weight: FloatArray, bias: FloatArray
    ) -> Node:
        """Return `source @ weight.T + bias`. `input_range` holds the minimum and maximum of each channel."""
        op = import_openvino().opset13
        return op.add(op.matmul(source, weight, False, True), bias[None])


class Int8MatMul(FloatMatMul):
    """The same layers, statically quantized."""

    def apply_linear(
        self, source: Node, input_range: FloatArray, weight: FloatArray, bias: FloatArray
    ) -> Node:
        op = import_openvino().opset13
        low, high = input_range
        step = (high - low) / 255
        limits = [self._reshape_constant(limit[None]) for limit in input_range]
        if source.get_type_name() != "Gelu":
            # Quantization is several times faster when fused into an element-wise operation than alone.
            source = op.maximum(source, limits[0])
        codes = op.fake_quantize(source, *limits, np.float32(0), np.float32(255), 256)
        # `source` is about `low + codes * step`, so each channel's step is folded into the weights.
        folded = weight * step
        scale = np.abs(folded).max(1, keepdims=True) / _MAX_WEIGHT
        quantized = np.rint(folded / scale).astype(np.int8)
        # Computed from the rounded weights, so that rounding errors cancel for a zero input.
        folded_bias = bias + (quantized * scale * (low / step)).sum(1)
        constant = op.convert(op.constant(self._reshape_constant(quantized)), np.float32)
        product = self._multiply_matrices(codes, op.multiply(constant, self._reshape_constant(scale)))
        return op.add(product, self._reshape_constant(folded_bias[None]))

    def _reshape_constant(self, matrix: np.ndarray) -> np.ndarray:
        return matrix

    def _multiply_matrices(self, codes: Node, weight: Node) -> Node:
        return import_openvino().opset13.matmul(codes, weight, False, True)


class Int8Convolution(Int8MatMul):
    """The same layers as 1x1 convolutions, over an image with one pixel per subword."""

    def convert_input(self, rows: Node) -> Node:
        op = import_openvino().opset13
        return op.transpose(op.unsqueeze(rows, np.array([0, 1])), np.array([0, 3, 1, 2]))

    def convert_output(self, output: Node) -> Node:
        op = import_openvino().opset13
        return op.squeeze(op.transpose(output, np.array([0, 2, 3, 1])), np.array([0, 1]))

    def _reshape_constant(self, matrix: np.ndarray) -> np.ndarray:
        return matrix.reshape(*matrix.shape, 1, 1)

    def _multiply_matrices(self, codes: Node, weight: Node) -> Node:
        return import_openvino().opset13.convolution(codes, weight, [1, 1], [0, 0], [0, 0], [1, 1])


def select_fastest_layers() -> FloatMatMul:
    # On Arm, OpenVINO has only a reference kernel for this int8 product, and its results are wrong.
    if not IS_X86:
        return FloatMatMul()
    # With only AVX2, it runs an int8 matrix product with a generic kernel, half as fast as a convolution.
    rows, layers = import_openvino().opset13.parameter([-1, 64], np.float32), Int8MatMul()
    ones = np.ones((64, 64), np.float32)
    output = layers.apply_linear(rows, np.stack([-ones[0], ones[0]]), ones, ones[0])
    kernels = list_kernels(import_openvino().Model([output], [rows]), ones)
    return Int8Convolution() if any(name.startswith("jit_gemm") for name in kernels) else layers
