"""Run a program under a profile and limits, and say what it did. `spec.py` has the types.

Theory of operation

Three kinds of process take part. The *owner* calls `Sandbox.run`; in a real run it is a worker. It
holds other programs' code and tests, so it never forks a program itself. For each `Program`,
profile and memory limit it starts a *zygote*: a small interpreter that loads it, applies the guard,
confines itself (`inside/confinement.py`), and from then on only forks and waits. A zygote always
has one *child* forked ahead. The child adds a seccomp filter that forbids further processes, runs
one program, and exits. Zygotes and children get SIGKILL when their parent dies.

In the *open* profile there is no guard, and the child may start a *tree* of processes. The zygote
forks when a run comes, adopts the tree's orphans, and kills them all before it reports. It gets
SIGTERM when its owner dies, and does the same. Under Landlock, the owner's `broker.py` answers the
calls that Landlock does not judge. With mounts, the zygote is process 1 of its own namespace.

The *guard* is OpenAI's harness's: it sets some Python functions to None, and confines nothing. A
*peer* is a second child in the same run, from another zygote. A *server*, such as a warm compiler,
is an open program that stays between runs, with a zygote and a folder of its own.

Descriptors:
  control   A Unix socket between the owner and a zygote. It carries the configuration, and then
            the program to load, to the zygote, which answers with the protections in force. For
            each run, the waiting child reads from it the descriptors below, and closes its copy.
            The zygote writes `wire.STATUS` to it when the child has ended.
  channel   A Unix socket between the owner and a child. The run's input goes in, marshalled. The
            child's pid comes out, which starts the clock, and then messages. The program can write
            to it too, so `messages.py` trusts nothing after the pid, and unmarshals nothing.
  0         /dev/null, or a file in memory that holds the run's `stdin`.
  1, 2      One pipe to the owner, or two if the run has `stdin`. The zygote leaves these numbers
            free, so that the pipes arrive on them.
  *_PEER    Only in a run with a peer: a Unix socket between its two children.
  TO_BROKER Only in the open profile: the child sends its seccomp listener, and closes it.

Signals, from the owner to a child, whose handlers are in `inside/alarm.py`:
  SIGURG    The program has used much CPU. It may answer that it will never end.
  SIGXCPU   Time is up. The child raises SIGALRM in itself, as the reference's timer would, and so
            a TimeoutException in the program.
  SIGKILL   The grace period is over, or another limit was exceeded. seccomp keeps a guarded child
            from sending this to itself, so one that the owner did not send came from outside.

A sandbox has one scratch folder under `root`, the only place where its children may write. The
owner measures it, with memory and threads, every 20 ms, and empties it after each run.

Without fork (on Windows, and in a Boxer container), `fresh.py` starts a new interpreter for each
run. Files take the place of the channel and the streams. A pipe starts the program, and tells a
thread when to raise SIGINT in place of SIGXCPU.

The package uses the standard library alone. Only `inside/` shares a process with a program.
"""

from __future__ import annotations

import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A program may patch `builtins`. Modules that run beside it set `__builtins__` to this copy.
REAL_BUILTINS: Any = dict(vars(builtins))
