"""The classic GPU delegate. It cannot be installed, so this folder has no runtime."""
