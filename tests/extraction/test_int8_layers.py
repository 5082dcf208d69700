import numpy as np
import pytest

from connectionlens.extraction.backends.openvino_backend import IS_X86, CompiledModel, import_openvino
from connectionlens.extraction.compact import early_exit, int8_layers
from connectionlens.extraction.compact.int8_layers import FloatMatMul, Int8Convolution, Int8MatMul


@pytest.mark.parametrize("layers", [FloatMatMul(), *[Int8MatMul(), Int8Convolution()] * IS_X86], ids=type)
def test_output_is_close_to_float_and_independent_of_row_count(layers):
    generator = np.random.default_rng(0)
    weight, bias, inputs = (
        generator.standard_normal(shape, np.float32) for shape in ((64, 768), 64, (96, 768))
    )
    rows = import_openvino().opset13.parameter([-1, 768], np.float32)
    input_range = np.float32([[-6], [5]]).repeat(768, 1)
    output = layers.convert_output(layers.apply_linear(layers.convert_input(rows), input_range, weight, bias))
    model = CompiledModel(import_openvino().Model([output], [rows]), thread_count=1, allow_bfloat16=False)

    actual, expected = model(inputs)[0].copy(), inputs @ weight.T + bias
    assert np.abs(actual - expected).mean() < 0.03 * np.abs(expected).mean()
    assert np.array_equal(model(inputs[7:23])[0], actual[7:23])


def test_float_layers_for_arm_find_the_same_names(monkeypatch):
    def find_names():
        (spans,) = early_exit.load_int8_tagger(1).tag_segments(["Ann Lee works for Norvex Ltd in Toronto."])
        return [span[:3] for span in spans]

    expected = find_names()
    monkeypatch.setattr(int8_layers, "IS_X86", False)
    assert type(int8_layers.select_fastest_layers()) is FloatMatMul
    assert find_names() == expected
    assert len(expected) == 3
