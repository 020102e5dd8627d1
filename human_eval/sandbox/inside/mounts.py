"""Without Landlock: a mount namespace whose root shows only what a program may read."""

import os
import posix  # the guard has taken some of its calls from `os`

from . import paths
from .kernel import checked, libc, word

_NEW_MOUNTS, _NEW_IPC, _NEW_USER, _NEW_PIDS, _NEW_NETWORK = (1 << n for n in (17, 27, 28, 29, 30))
_READ_ONLY, _NO_SETUID_DEVICES_OR_PROGRAMS, _REMOUNT = 1, 2 | 4 | 8, 32
_BIND, _RECURSIVE, _PRIVATE, _RELATIME, _STRICT_ATIME = (1 << n for n in (12, 14, 18, 21, 24))
_STREAMS = {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}


def unshare(is_open: bool) -> None:
    """Raises OSError where that is not allowed. With `is_open`, the next fork is process 1."""
    before, user, group = os.readlink("/proc/self/ns/mnt"), os.geteuid(), os.getegid()
    flags = _NEW_MOUNTS | (_NEW_PIDS | _NEW_NETWORK | _NEW_IPC) * is_open
    # Root does without a user namespace, in which it could not enter other users' folders.
    if libc.unshare(flags):
        checked(libc.unshare(flags | _NEW_USER))
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            if os.path.exists(f"/proc/self/{name}"):
                with open(f"/proc/self/{name}", "w") as file:
                    file.write(text)
    if os.readlink("/proc/self/ns/mnt") == before:  # an old gVisor accepts the call, and ignores it
        raise OSError("the mount namespace did not change")
    _mount("none", "/", _RECURSIVE | _PRIVATE)


def enter(scratch: str, readable: list[str], hidden: list[str], is_open: bool) -> None:
    root = os.path.join(os.path.dirname(scratch), "view")
    os.makedirs(root, exist_ok=True)
    _mount("none", root, 0, b"tmpfs")
    readable = [*readable, os.devnull]
    if is_open and _has_own_proc(root):
        readable = [path for path in readable if not paths.within(path, "/proc")]
    for path, kind in paths.pieces(readable, [*hidden, os.path.dirname(scratch)]):
        if kind == "link":
            paths.copy_link(path, root)
        elif kind != "listing":
            _bind(path, root + path)
    for link in {link for path in readable for link in paths.links_to(path)}:
        paths.copy_link(link, root)
    writable = {scratch: root + scratch}
    if is_open:
        writable[scratch + ".shm"] = root + "/dev/shm"
        for name, number in _STREAMS.items():
            os.symlink("/proc/self/fd" + number, f"{root}/dev/{name}")
    for source, target in writable.items():
        _bind(source, target)
    for point in _mount_points():
        if paths.within(point, root) and point not in writable.values() and os.path.exists(point):
            _make_read_only(point)
    posix.chroot(root)
    posix.chdir(scratch)


def _has_own_proc(root: str) -> bool:
    """A container that masks part of its own /proc refuses one, and most programs do without."""
    os.mkdir(root + "/proc")
    try:
        _mount("proc", root + "/proc", _NO_SETUID_DEVICES_OR_PROGRAMS, b"proc")
    except OSError:
        return False
    return True


def _mount(source: str, target: str, flags: int, kind: bytes = b"") -> None:
    checked(libc.mount(os.fsencode(source), os.fsencode(target), kind, word(flags), None))


def _bind(source: str, target: str) -> None:
    is_folder = os.path.isdir(source)
    os.makedirs(target if is_folder else os.path.dirname(target), exist_ok=True)
    if not is_folder:
        os.close(os.open(target, os.O_CREAT | os.O_RDONLY))
    _mount(source, target, _BIND | _RECURSIVE)


def _mount_points() -> list[str]:
    with open("/proc/self/mountinfo", "rb") as file:
        escaped = [line.split(b" ")[4] for line in file]
    return [os.fsdecode(each.decode("unicode_escape").encode("latin-1")) for each in escaped]


def _make_read_only(point: str) -> None:
    """In a user namespace, the mount's other flags must be given again as they are."""
    flags = os.statvfs(point).f_flag
    kept = flags & (_NO_SETUID_DEVICES_OR_PROGRAMS | os.ST_NOATIME | os.ST_NODIRATIME)
    times = _RELATIME if flags & os.ST_RELATIME else _STRICT_ATIME * (not flags & os.ST_NOATIME)
    _mount("none", point, _REMOUNT | _BIND | _READ_ONLY | kept | times)
