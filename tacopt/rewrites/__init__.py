"""Lowerings and folds, and the driver that applies them."""
