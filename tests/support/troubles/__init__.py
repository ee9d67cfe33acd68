"""An app whose commands fail in every way that a real worker has to survive."""
