"""Testing passes with lit, FileCheck and expected diagnostics."""
