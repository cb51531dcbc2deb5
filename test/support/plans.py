"""Plans for the tests of reports: a small real model, and large graphs without a model."""

from unittest import mock

from msgspec.structs import replace

from support.models import compile_mlir
from support.tflite_files import model, operator, pack, subgraph, tensor
from tacopt.cli.main import main
from tacopt.report.plan import Edge, PlannedOp

#: The GPU takes all of it only if its input may change type.
WIDE_INPUT = """
func.func @main(%x: tensor<1x4xi64>) -> tensor<1x4xf32>
    attributes {tf.entry_function = {inputs = "x", outputs = "y"}} {
  %0 = "tfl.cast"(%x) : (tensor<1x4xi64>) -> tensor<1x4xf32>
  %1 = "tfl.sin"(%0) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  return %1 : tensor<1x4xf32>
}"""


def chain_file(path, kinds, names=None, graph="main", **fields):
    """Write a chain of unary ops. A kind that is not upper case is a custom op."""
    names = names or [f"t{at}" for at in range(len(kinds))]
    tensors = [tensor(name, (1, 4, 4, 4)) for name in ("x", *names)]
    operators = [
        operator(kind, [at], [at + 1])
        if kind.isupper()
        else operator("CUSTOM", [at], [at + 1], custom=kind)
        for at, kind in enumerate(kinds)
    ]
    path.write_bytes(pack(model(subgraph(tensors, operators, name=graph), **fields)))
    return path


def text_file(path, text):
    path.write_bytes(compile_mlir(text))
    return path


def run_main(*arguments):
    """Run the command `tacopt` in this process, and return its exit status."""
    with mock.patch("sys.argv", ["tacopt", *map(str, arguments)]):
        return main()


def planned(kinds, sources=lambda at: [at - 1] if at else [None]):
    """Ops by position: `g` is on the GPU, `c` is on the CPU, and `b` blocks."""
    blank = PlannedOp("main", 0, "ABS", "", "4xf32", "", "", 1, "", False, False, False, (), ())
    devices = {at: "GPU" if kind == "g" else "CPU" for at, kind in enumerate(kinds)}
    return {
        at: replace(
            blank,
            index=at,
            device=device,
            runtime_device=device,
            blocker=kinds[at] == "b",
            blocker_index=0 if kinds[at] == "b" else None,
            output=at == len(kinds) - 1,
            inputs=tuple(
                Edge(s, f"t{s}", 16, devices.get(s, "CPU") != device) for s in sources(at)
            ),
        )
        for at, device in devices.items()
    }
