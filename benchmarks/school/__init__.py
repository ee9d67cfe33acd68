"""The parts of benchmarks/sitting.py."""
