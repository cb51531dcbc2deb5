"""Deciding where ops run: clustering, the runtime's partition rule and the solvers."""
