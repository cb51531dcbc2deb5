"""What Vela and TensorFlow Lite Micro make of a file. Both can crash, so they run in a child."""

from tacopt.backends.catalog import backend_of
from tacopt.backends.child import ChildError
from tacopt.backends.protocol import Settings


def ask_vela(path, device, child):
    """`refused`, `full`, or the number of ops on the CPU."""
    try:
        compiled = child.call(backend_of(device).compile, path, Settings())
    except ChildError:
        return "refused"
    return str(compiled.cpu_ops or compiled.status)


def run_on_micro(path, array, child):
    """The first output, or None if the model does not run."""
    try:
        return child.call(_run, str(path), array)
    except ChildError:
        return None


def _run(path, array):
    from tflite_micro import runtime

    interpreter = runtime.Interpreter.from_file(path, arena_size=2**23)
    if array is not None:
        interpreter.set_input(array, 0)
    interpreter.invoke()
    return interpreter.get_output(0)
