"""The real MLIR, from litert-converter. Tests that use it are marked `needs_oracle`."""

from functools import cache


@cache
def _context():
    from litert_converter.mlir import ir
    from litert_converter.mlir._mlir_libs import converter_api_ext

    context = ir.Context()
    converter_api_ext.prepare_mlir_context(context)
    context.allow_unregistered_dialects = True
    return context


def real_text(text, **options):
    """What it prints for `text`, or None if it refuses that. Its locations name the file `-`."""
    from litert_converter.mlir import ir

    try:
        return ir.Module.parse(text, _context()).operation.get_asm(**options).strip()
    except ir.MLIRError:
        return None


def imported_text(path):
    """What its importer makes of a `.tflite` file."""
    from litert_converter.mlir._mlir_libs import model_utils_ext

    return str(model_utils_ext.flatbuffer_to_mlir(path.read_bytes(), _context())).strip()
