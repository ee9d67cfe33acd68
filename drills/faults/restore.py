"""Going back to a backup."""
