"""Paired timings, and the tables that they are printed in."""

import statistics
import time


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work, repeats=3):
    """After one call that is not timed, which loads libraries and kernels."""
    work()
    return statistics.median(seconds(work) for _ in range(repeats))


def paired(ours, theirs, repeats):
    """Medians of two functions that return times, run in turn, and of their ratio."""
    ours()
    pairs = [(ours(), theirs()) for _ in range(repeats)]
    medians = map(statistics.median, zip(*pairs, strict=True))
    return *medians, statistics.median(other / own for own, other in pairs)


def shown(time_taken):
    return f"{time_taken:.3g} s" if time_taken >= 1 else f"{1000 * time_taken:.3g} ms"


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
