"""Send the service many requests from 256 connections, with loops, floods and dropped connections.

usage: python perf/soak.py REQUESTS
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import Service, tree

CONNECTIONS, ROUNDS = 256, 4


def client(numbers):
    """How many replies were wrong."""
    connection, wrong = service.connect(), 0
    for n in numbers:
        if n % 1000 == 1:
            found = service.run(connection, "for _ in iter(int, 1): pass", run_timeout=0.2)
            wrong += found["status"] != "TimeLimitExceeded"
        elif n % 5000 == 2:
            found = service.run(connection, "while True: print('x' * 10**6)")
            wrong += "output limit" not in found["stderr"]
        elif n % 1000 == 3:
            service.send(connection, "import time; time.sleep(9)")
            connection.close()
        else:
            wrong += (
                service.run(connection, "print(2 * int(input()))", stdin=str(n))["stdout"]
                != f"{2 * n}\n"
            )
    connection.close()
    return wrong


def in_use():
    folders = [Path(f"/proc/{pid}") for pid in tree(service.process.pid)]
    descriptors = sum(len(list((each / "fd").iterdir())) for each in folders)
    pages = sum(int((each / "statm").read_text().split()[1]) for each in folders)
    return f"{len(folders)} processes, {descriptors} descriptors, {pages * 4096 >> 20} MiB"


share = int(sys.argv[1]) // ROUNDS
with Service() as service, ThreadPoolExecutor(CONNECTIONS) as pool:
    for end in range(share, share * ROUNDS + 1, share):
        wrong = sum(
            pool.map(client, (range(end - share + n, end, CONNECTIONS) for n in range(CONNECTIONS)))
        )
        print(f"after {end}: {wrong} wrong, {in_use()}", flush=True)
