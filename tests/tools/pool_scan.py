#!/usr/bin/env python3
"""pool_scan.py THREADS TREE: adds up a tree's sizes with a pool of threads, as scripts often do."""

import os
import sys
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait


def scan(folder: str) -> tuple[int, list[str]]:
    with os.scandir(folder) as listing:
        entries = list(listing)
    size = sum(entry.stat(follow_symlinks=False).st_size for entry in entries)
    return size, [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]


def main() -> None:
    total = 0
    with ThreadPoolExecutor(int(sys.argv[1])) as pool:
        pending = {pool.submit(scan, sys.argv[2])}
        while pending:
            done, pending = wait(pending, return_when=FIRST_COMPLETED)
            for future in done:
                size, folders = future.result()
                total += size
                pending |= {pool.submit(scan, folder) for folder in folders}
    print(total)


main()
