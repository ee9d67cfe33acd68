"""Measures Leveling and its peers. `./dev bench --help` lists the scenarios."""
