"""The console's pages over a long history, and a replay's preview, on a stack of its own.

Exits non-zero if a page takes 300 ms or more, or the preview a second or more.
"""

import argparse
import sys

from benchmarks.rig.servers import own_stack, url_of


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench console", description=__doc__)
    parser.add_argument("--operations", type=int, default=1_000_000)
    parser.add_argument("--dead", type=int, default=100_000)
    parser.add_argument("--waiting", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if options.dead < 1 or options.dead + options.waiting > options.operations:
        parser.error("--dead must be at least 1, and fit in --operations together with --waiting")

    with own_stack() as stack:
        from benchmarks.console import history, pages  # these need the models

        history.fill(options.operations, options.dead, options.waiting)
        met = pages.measure(url_of(stack), options.operations, options.dead, options.rounds)
    return 0 if met else 1


sys.exit(main())
