"""The backends of this folder, by the names that target files use."""

from functools import partial

from tacopt.backends.ethos_u.vela import Vela

#: The sizes that each NPU is made in, as multiplications per cycle.
_SIZES = {"u55": (32, 64, 128, 256), "u65": (256, 512), "u85": (128, 256, 512, 1024, 2048)}

BACKENDS = {
    f"vela-{npu}-{size}": partial(Vela, f"ethos-{npu}-{size}")
    for npu, sizes in _SIZES.items()
    for size in sizes
}
