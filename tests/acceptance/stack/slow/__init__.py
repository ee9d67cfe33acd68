"""An app whose work is so slow that the monitor wants more workers for it."""
