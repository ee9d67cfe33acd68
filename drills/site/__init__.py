"""The site as the drills run it: the real one, plus commands that show any second effect."""
