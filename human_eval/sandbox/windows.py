"""A Windows job object, which limits a tree of processes, and ends it if the owner dies."""

import ctypes
import struct
import sys

from .usage import Usage

assert sys.platform == "win32"
_system = ctypes.WinDLL("kernel32", use_last_error=True)
_system.CreateJobObjectW.restype = _Handle = ctypes.c_void_p
_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
_MOST_PROCESSES, _MOST_MEMORY, _NO_ERROR_DIALOG, _KILL_ON_CLOSE = 0x8, 0x200, 0x400, 0x2000
_LIMITS = struct.Struct("qqINNINII0q6QNNNN")  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
_MEMORY = struct.Struct("II8N")  # PROCESS_MEMORY_COUNTERS


def _checked(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


class JobObject:
    def __init__(self, process: int) -> None:
        self._job = _Handle(_checked(_system.CreateJobObjectW(None, None)))
        self._process = _Handle(process)
        self.limit(1, 0)
        _checked(_system.AssignProcessToJobObject(self._job, self._process))

    def limit(self, processes: int, memory: int) -> None:
        flags = _MOST_PROCESSES | _MOST_MEMORY * bool(memory) | _NO_ERROR_DIALOG | _KILL_ON_CLOSE
        data = _LIMITS.pack(0, 0, flags, 0, 0, processes, *[0] * 10, memory, 0, 0)
        _checked(_system.SetInformationJobObject(self._job, _EXTENDED_LIMITS, data, len(data)))

    def usage(self) -> Usage:
        """The first process is asked as well, since Wine keeps no accounts for a job."""
        times, job = (ctypes.c_int64 * 4)(), (ctypes.c_int64 * 6)()
        _system.GetProcessTimes(self._process, *(ctypes.byref(times, 8 * n) for n in range(4)))
        _system.QueryInformationJobObject(self._job, _ACCOUNTING, job, 48, None)
        memory = ctypes.create_string_buffer(_MEMORY.size)
        _system.K32GetProcessMemoryInfo(self._process, memory, _MEMORY.size)
        cpu = max(times[2] + times[3], job[0] + job[1]) / 1e7
        return Usage(cpu, None, 1, _MEMORY.unpack(memory.raw)[2])

    def close(self) -> None:
        _system.TerminateJobObject(self._job, 1)
        _system.CloseHandle(self._job)
