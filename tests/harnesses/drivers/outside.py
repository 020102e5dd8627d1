"""What the sandbox provider makes of each way to use a folder of the host."""

import asyncio
import json
import sys

from human_eval import HarnessError
from human_eval.integrations.inspect import ConfinedEnvironment

HOST = sys.argv[1]


async def shell(sandbox, *scripts, **how):
    for script in scripts:
        result = await sandbox.exec(["sh", "-c", script], **how)
    return result.returncode


USES = {
    "redirection": lambda box: shell(box, f"echo 1 > {HOST}/file"),
    "mkdir": lambda box: shell(box, f"mkdir {HOST}/folder 2>&1"),
    "a later command": lambda box: shell(box, f"touch {HOST}/file; true", f"test -e {HOST}/file"),
    "cwd": lambda box: shell(box, "true", cwd=f"{HOST}/workspace"),
    "write_file": lambda box: box.write_file(f"{HOST}/file", "1"),
    "read_file": lambda box: box.read_file(f"{HOST}/file"),
    "a refusal that does no harm": lambda box: shell(box, f"touch {HOST}/file; true"),
    "its own file": lambda box: shell(box, "touch file; /bin/sh -c ./file"),
}


async def main():
    outcomes = {}
    for name, use in USES.items():
        try:
            outcomes[name] = await use(ConfinedEnvironment())
        except HarnessError:
            outcomes[name] = "HarnessError"
    print(json.dumps(outcomes))


asyncio.run(main())
