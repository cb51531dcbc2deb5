"""Lowerings that only the classic delegate calls for."""
