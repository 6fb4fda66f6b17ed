"""Runs a command, then prints its status, milliseconds and peak KiB: timed.py OUTPUT COMMAND...

A child's peak memory never reads lower than its parent's, so the parent is this small process.
"""

import os
import sys
import time

output, *command = sys.argv[1:]
redirections = [
    (os.POSIX_SPAWN_OPEN, stream, path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    for stream, path in ((1, output), (2, f"{output}.err"))
]
start = time.perf_counter()
child = os.posix_spawnp(command[0], command, os.environ, file_actions=redirections)
_, status, usage = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), (time.perf_counter() - start) * 1000, usage.ru_maxrss)
