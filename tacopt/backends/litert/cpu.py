"""LiteRT's interpreter."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from tacopt.backends.litert.log import explain, release
from tacopt.backends.processor import processor
from tacopt.backends.protocol import Array, Arrays, Compiled, Identity, Runner, Settings
from tacopt.errors import TacoptError
from tacopt.models.interface import DEFAULT_KEY, Entry, read_interface
from tacopt.models.raw_file import op_names, opened

#: MediaPipe's custom ops, for which only XNNPACK has CPU kernels.
_XNNPACK_ONLY = {"Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D"}
_RESOLVERS = {
    "default": "BUILTIN",
    "plain": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "reference": "BUILTIN_REF",
}


class LiteRtCpu:
    def describe(self) -> Identity:
        return Identity(processor(), release())

    def compile(self, path: Path, settings: Settings) -> Compiled:
        try:
            return Compiled("full", runner=LoadedModel(path, settings))
        except TacoptError as error:
            return Compiled("refused", reasons=(str(error),))


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise TacoptError(explain(error)) from None


class LoadedModel(Runner):
    def __init__(self, path: Path, settings: Settings) -> None:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        self._interface = read_interface(path)
        with opened(path) as model:
            kernels = settings.kernels if _XNNPACK_ONLY.isdisjoint(op_names(model)) else "default"
        with _explaining():
            self.interpreter = Interpreter(
                os.fspath(path),
                num_threads=settings.threads,
                experimental_op_resolver_type=OpResolverType[_RESOLVERS[kernels]],
            )
        self._default_shapes: list[tuple[int, ...]] | None = None
        if settings.threads == 1:
            # Unlike the wall clock, this one stands still while other programs have the processor.
            self.clock = time.thread_time

    def run(self, key: str, inputs: Arrays) -> Arrays:
        with _explaining():
            if key == DEFAULT_KEY:
                return self._run_default(self._interface.default, inputs)
            return self._run_signature(self._interface.entries[key], inputs)

    def _run_signature(self, entry: Entry, inputs: Arrays) -> Arrays:
        """The steps of the binding's signature runner, which cannot return an empty tensor."""
        binding, subgraph = self.interpreter._interpreter, entry.subgraph
        for port in entry.inputs:
            shape = np.array(inputs[port.name].shape, np.int32)
            binding.ResizeInputTensor(port.tensor_index, shape, False, subgraph)
        binding.AllocateTensors(subgraph)
        return self._invoke(entry, inputs)

    def _run_default(self, entry: Entry, inputs: Arrays) -> Arrays:
        interpreter = self.interpreter
        shapes = [inputs[port.name].shape for port in entry.inputs]
        if shapes != self._default_shapes:  # Allocating can reset the state.
            for port, shape in zip(entry.inputs, shapes):
                interpreter.resize_tensor_input(port.tensor_index, shape)
            interpreter.allocate_tensors()
            self._default_shapes = shapes
        return self._invoke(entry, inputs)

    def _invoke(self, entry: Entry, inputs: Arrays) -> Arrays:
        binding, subgraph = self.interpreter._interpreter, entry.subgraph
        for port in entry.inputs:
            binding.SetTensor(port.tensor_index, inputs[port.name], subgraph)
        binding.Invoke(subgraph)
        return {port.name: self._read(port.tensor_index, subgraph) for port in entry.outputs}

    def _read(self, tensor: int, subgraph: int) -> Array:
        binding = self.interpreter._interpreter
        if 0 in (shape := binding.TensorSize(tensor, subgraph)):  # The binding refuses to read it.
            return np.empty(shape, binding.TensorType(tensor, subgraph))
        array: Array = binding.GetTensor(tensor, subgraph)
        return array

    def repeater(self, key: str, inputs: Arrays) -> Callable[[], object]:
        self.run(key, inputs)
        # The public calls also copy tensors, which takes longer than a small model does.
        return partial(self.interpreter._interpreter.Invoke, self._interface.entries[key].subgraph)
