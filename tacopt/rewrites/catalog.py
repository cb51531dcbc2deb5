"""Every lowering, by name: those in `tacopt/rewrites/lowerings/`, and those of plug-ins."""

import pkgutil
from importlib import import_module

from tacopt.registry import Registry
from tacopt.rewrites import lowerings
from tacopt.rewrites.lowering import Lowering

LOWERINGS = Registry(
    "lowering",
    {
        item.name: item
        for family in pkgutil.iter_modules(lowerings.__path__, f"{lowerings.__name__}.")
        for item in vars(import_module(family.name)).values()
        if isinstance(item, Lowering)
    },
)
