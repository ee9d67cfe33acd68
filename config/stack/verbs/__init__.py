"""The verbs of the local stack. Each has `run(stack, options)`; some have `add_arguments`."""
