"""Choosing the order in which each tensor holds its axes, so that the least is transposed."""
