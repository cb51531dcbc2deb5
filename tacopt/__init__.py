"""Device placement and accelerator-aware rewriting for LiteRT models."""

__version__ = "0.1.0"
