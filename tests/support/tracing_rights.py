"""Lets pmp trace a target that is its sibling, where Yama allows only ancestors (ptrace_scope 1).

The two functions without a result run in a new process, between its fork and its exec.
"""
import ctypes
import functools
import os
import subprocess
from pathlib import Path

import pytest

LIBC = ctypes.CDLL(None, use_errno=True)
PR_SET_PTRACER, PR_SET_PTRACER_ANY = 0x59616D61, ctypes.c_ulong(-1)
CLONE_NEWUSER = 0x10000000


def only_ancestors_may_trace():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    return os.geteuid() != 0 and scope.exists() and int(scope.read_text()) > 0


@functools.cache
def has_user_namespaces():
    command = ["unshare", "--map-root-user", "true"]
    return subprocess.run(command, capture_output=True).returncode == 0


needs_user_namespaces = pytest.mark.skipif(not has_user_namespaces(),
                                           reason="needs a user namespace")


def allow_any_tracer():
    """Lasts through an exec by the main thread, but not into a child. Without Yama it is void."""
    LIBC.prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0)


def enter_user_namespace():
    """Its owner may trace whatever runs in it, from the instant of a fork. The ids stay."""
    uid, gid = os.geteuid(), os.getegid()
    if LIBC.unshare(CLONE_NEWUSER) != 0:
        raise OSError(ctypes.get_errno(), "unshare")
    for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"),
                       ("gid_map", f"{gid} {gid} 1")):
        Path("/proc/self", name).write_text(text)


def way_to_allow_tracing(with_children):
    """One of the two functions above. Skips the test if neither will do."""
    if not (with_children and only_ancestors_may_trace()):
        return allow_any_tracer
    if not has_user_namespaces():
        pytest.skip("under Yama, tracing a target's children needs a user namespace")
    return enter_user_namespace
