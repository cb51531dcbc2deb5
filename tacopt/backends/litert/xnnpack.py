"""XNNPACK, the delegate that LiteRT's interpreter applies by default."""

import ctypes
from dataclasses import replace
from pathlib import Path
from typing import Any

from tacopt.backends.litert.cpu import LiteRtCpu, LoadedModel
from tacopt.backends.protocol import Compiled, Settings

#: From LiteRT's C interface, which keeps its layouts from release to release.
_DELEGATE_OP, _ALLOWS_DYNAMIC_TENSORS = 51, 1
_Pointer = ctypes.c_void_p
_Integers = ctypes.POINTER(ctypes.c_int)


class _Kernel(ctypes.Structure):
    _fields_ = (("functions", _Pointer * 5), ("code", ctypes.c_int32))


class _Context(ctypes.Structure):
    _fields_ = (
        ("tensor_count", ctypes.c_size_t),
        ("plan", ctypes.CFUNCTYPE(ctypes.c_int, _Pointer, ctypes.POINTER(_Integers))),
        ("unused", _Pointer * 5),
        ("node", ctypes.CFUNCTYPE(ctypes.c_int, _Pointer, ctypes.c_int, _Pointer, _Pointer)),
    )


_Prepare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(_Context), _Pointer)


class _Counter(ctypes.Structure):
    """A delegate that takes nothing. Only a delegate is shown the ops that others have left."""

    _fields_ = (
        ("data", _Pointer),
        ("prepare", _Prepare),
        ("buffers", _Pointer * 3),
        ("flags", ctypes.c_int64),
        ("opaque_builder", _Pointer),
    )

    def __init__(self) -> None:
        super().__init__(prepare=_Prepare(self._count), flags=_ALLOWS_DYNAMIC_TENSORS)
        self.left = 0

    def _count(self, context: Any, _: object) -> int:
        plan, node, kernel = _Integers(), _Pointer(), ctypes.POINTER(_Kernel)()
        context.contents.plan(context, ctypes.byref(plan))
        for index in plan[1 : 1 + plan[0]]:
            context.contents.node(context, index, ctypes.byref(node), ctypes.byref(kernel))
            self.left += kernel.contents.code != _DELEGATE_OP
        return 0


class Xnnpack(LiteRtCpu):
    def compile(self, path: Path, settings: Settings) -> Compiled:
        compiled = super().compile(path, replace(settings, kernels="default"))
        if not isinstance(model := compiled.runner, LoadedModel):
            return compiled
        counter = _Counter()
        model.interpreter.counter = counter  # The interpreter points to it from now on.
        try:
            model.interpreter.allocate_tensors()
        except RuntimeError:
            return compiled  # It may run at other sizes than those stored; a run will tell.
        model.interpreter._interpreter.ModifyGraphWithDelegate(ctypes.addressof(counter))
        return replace(compiled, status="partial" if counter.left else "full", cpu_ops=counter.left)
