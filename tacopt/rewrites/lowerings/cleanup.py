"""Rewrites that only ever remove work, and so run wherever others do."""

from tacopt.rewrites.lowerings.canonical import drop_idle_reshape, fold_reshape, merge_reshapes

CLEANUP = (drop_idle_reshape, fold_reshape, merge_reshapes)
