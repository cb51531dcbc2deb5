"""The backends of this folder, by the names that target files use."""

from tacopt.backends.litert.cpu import LiteRtCpu
from tacopt.backends.litert.gpu import LiteRtGpu
from tacopt.backends.litert.xnnpack import Xnnpack

BACKENDS = {"litert-cpu": LiteRtCpu, "litert-gpu": LiteRtGpu, "litert-xnnpack": Xnnpack}
