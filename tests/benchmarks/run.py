"""Prints every benchmark as Markdown, or those named: python tests/benchmarks/run.py peers"""

import argparse
import os
import platform

import features
import peers
import reading
import scaling

PARTS = {
    "peers": peers.main,
    "start-up": features.start_up,
    "features": features.main,
    "reading": reading.main,
    "scaling": scaling.main,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[*PARTS, []])
    parts = parser.parse_args().parts or PARTS
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for part in parts:
        PARTS[part]()
