"""Runs a command, and then prints its peak memory in megabytes.

A child's peak starts from its parent's, so the parent has to be this small.
"""

import os
import sys

_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
if status != 0:
    sys.exit(os.waitstatus_to_exitcode(status))
print(usage.ru_maxrss / 1024)
