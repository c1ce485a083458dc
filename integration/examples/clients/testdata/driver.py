"""Runs the client by the commands that clients_test.go describes."""
import os, sys, time
from concurrent.futures import ThreadPoolExecutor

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "../../../../examples/clients"))
from uidgen import Uidgen

ids = Uidgen(sys.argv[1:])


def take(n):
    with ThreadPoolExecutor(8) as threads:
        return "".join(threads.map(lambda _: f"{ids.next()} ", range(n)))


def fork(n):
    ids.next()  # so that the buffer is fresh
    read, write = os.pipe()
    with ids._locks[os.getpid()]:  # as if another thread were in a call
        for _ in range(4):
            if os.fork() == 0:
                try:
                    os.write(write, take(n).encode())
                finally:
                    os._exit(0)
    os.close(write)
    return take(n) + os.fdopen(read).read()


def shift(ms):
    now = time.time
    time.time = lambda: now() + ms / 1000
    return ""


for line in sys.stdin:
    command, n = line.split()
    try:
        print({"take": take, "fork": fork, "shift": shift}[command](int(n)), flush=True)
    except RuntimeError as e:
        print(f"error: {e}: {e.__cause__!r}", flush=True)
