"""Targets: systems of devices, described by TOML files."""

from tacopt.targets.loading import TARGETS, load_target
from tacopt.targets.model import Device, Rejection, Target

__all__ = ["TARGETS", "Device", "Rejection", "Target", "load_target"]
