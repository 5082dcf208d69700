"""OpenVINO without telemetry, configured so that results do not depend on the thread count."""

import platform
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float32]
IntegerArray = NDArray[np.int64]

IS_X86 = platform.machine() == "x86_64"

# Two threads that create a process's first tensors at the same time can deadlock in OpenVINO's bindings.
_FIRST_INFERENCE_LOCK = threading.Lock()


@cache
def import_openvino() -> Any:
    """Import `openvino` without its model converter, which reports each import to Intel."""
    converter = "openvino.tools.ovc"
    is_blocked = sys.modules.setdefault(converter, None) is None  # type: ignore[arg-type]
    try:
        import openvino
    finally:
        if is_blocked:
            del sys.modules[converter]
    return openvino


@cache
def _get_core() -> Any:
    return import_openvino().Core()


def list_kernels(graph: Any, *inputs: FloatArray) -> list[str]:
    """Return the names of the kernels that run `graph` on this processor."""
    request = _get_core().compile_model(graph, "CPU", {"PERF_COUNT": True}).create_infer_request()
    with _FIRST_INFERENCE_LOCK:
        request.infer(inputs)
    return [node.exec_type for node in request.profiling_info]


class CompiledModel:
    """A graph, or its file, compiled for `thread_count` concurrent callers. Each call runs on one core."""

    def __init__(self, graph: Path | Any, thread_count: int, allow_bfloat16: bool) -> None:
        settings: dict[str, object] = {
            "NUM_STREAMS": thread_count,
            "INFERENCE_NUM_THREADS": thread_count,
            "ENABLE_CPU_PINNING": False,
            # Fused attention is recompiled for each input shape, which costs more than it saves.
            "SNIPPETS_MODE": "DISABLE",
        }
        # On Arm the default is float16, whose range is too small for some models.
        if not (allow_bfloat16 and IS_X86):
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        self._compiled = _get_core().compile_model(graph, "CPU", settings)
        self._thread_state = threading.local()

    def __call__(self, *inputs: FloatArray | IntegerArray) -> tuple[FloatArray, ...]:
        """Return the outputs, which are valid until this thread's next call."""
        if hasattr(self._thread_state, "request"):
            return self._run_inference(inputs)
        with _FIRST_INFERENCE_LOCK:
            self._thread_state.request = self._compiled.create_infer_request()
            return self._run_inference(inputs)

    def _run_inference(self, inputs: tuple[FloatArray | IntegerArray, ...]) -> tuple[FloatArray, ...]:
        return tuple(
            self._thread_state.request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()
        )
