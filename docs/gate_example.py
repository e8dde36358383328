"""Adds up the sizes of the files named on standard input, with as many threads as pay."""
import ctypes
import os
import sys
from concurrent.futures import ThreadPoolExecutor

THREADS = 128
paths = iter(sys.stdin.buffer.read().splitlines())  # threads can share this, but not a file

walktop = ctypes.CDLL("libwalktop.so.1", use_errno=True)
walktop.walktop_gate_create.restype = ctypes.c_void_p
gate = ctypes.c_void_p(walktop.walktop_gate_create(b"Sizes", THREADS))
if not gate:
    sys.exit(os.strerror(ctypes.get_errno()))
walktop.walktop_gate_listen(gate)  # for walktop --attach; it works without


def size_of(path: bytes) -> int:
    walktop.walktop_gate_enter(gate)  # other Python threads run while this one waits
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0
    finally:
        walktop.walktop_gate_leave(gate, ctypes.c_uint64(1))


def work() -> int:
    return sum(size_of(path) for path in paths)


with ThreadPoolExecutor(THREADS) as pool:
    results = [pool.submit(work) for _ in range(THREADS)]
walktop.walktop_gate_destroy(gate)
print(sum(result.result() for result in results), "bytes")
