"""Measuring what ops cost on this machine, and how well a target foretells it."""
