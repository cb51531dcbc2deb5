"""Read, verify and print a file with the real MLIR, as a peer to time."""

import sys
from pathlib import Path

from litert_converter.mlir import ir
from litert_converter.mlir._mlir_libs import converter_api_ext

context = ir.Context()
converter_api_ext.prepare_mlir_context(context)
sys.stdout.write(str(ir.Module.parse(Path(sys.argv[1]).read_text(), context)))
