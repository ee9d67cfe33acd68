"""Times everything else that users call, once small and once large."""
