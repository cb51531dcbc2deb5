"""MLIR text, in and out."""

from tacopt.text.parser import parse
from tacopt.text.printer import PrintOptions, print_ir, print_pieces

__all__ = ["PrintOptions", "parse", "print_ir", "print_pieces"]
