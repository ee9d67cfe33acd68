"""The console's pages over a long history, and a replay's preview."""
