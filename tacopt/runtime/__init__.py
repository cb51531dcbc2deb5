"""The only code that runs LiteRT."""
