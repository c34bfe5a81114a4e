"""Caps on memory and time, under which a limit that does not hold kills a process of its own."""

import resource

MEMORY_BYTES = 700_000_000
CPU_SECONDS = 60


def cap(pid=0):
    """The data limit leaves out the address space that threads reserve and never use."""
    caps = {
        resource.RLIMIT_DATA: MEMORY_BYTES,
        resource.RLIMIT_CPU: CPU_SECONDS,
        resource.RLIMIT_CORE: 0,
    }
    for which, most in caps.items():
        resource.prlimit(pid, which, (most, most))
