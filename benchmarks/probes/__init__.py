"""An app whose commands do next to nothing, so that timing them times the engine."""
