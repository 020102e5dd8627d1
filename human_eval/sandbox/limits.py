"""The fixed limits on a sample. docs/security.md states them for users."""

MIB = 1 << 20

THREADS = 256  # in the open profile, of all its processes together
OPEN_FILES = 512
SCRATCH_BYTES = 256 * MIB
SCRATCH_ENTRIES = 10_000
OUTPUT_BYTES = 256 * MIB
KEPT_OUTPUT = 64 << 10  # the part of a stream that is stored
MESSAGE_CHARS = 64 << 10  # the part of an exception's text that is stored
REPORT_BYTES = 32 * MIB  # one message from a sample's process, such as a returned value


def address_space(memory_limit: int) -> int:
    """The kernel's hard cap, behind the limit on resident memory that the supervisor enforces.

    It is loose because stacks and untouched arrays take addresses but no memory.
    """
    return 2 * memory_limit + 4096 * MIB


def wall_time(timeout: float) -> float:
    """Wall time after which a sample that is starved of CPU is given up."""
    return 100 * timeout + 300
