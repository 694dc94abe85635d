"""Linux namespaces, for tests that need a network or a disk of their own."""

import subprocess
from unittest import SkipTest


def unshare(*flags: str) -> list[str]:
    """The start of a command that runs as root in the new namespaces. Skips the test where none can be made.

    A user namespace needs no privilege, but a chroot may not make one. There, root does without.
    """
    for command in (["unshare", "--map-root-user", *flags], ["unshare", *flags]):
        tried = subprocess.run([*command, "true"], capture_output=True, text=True)
        if tried.returncode == 0:
            return command
    raise SkipTest(f"needs root or user namespaces: {tried.stderr.strip()}")
