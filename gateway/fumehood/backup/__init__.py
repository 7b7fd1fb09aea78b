"""A backup is a tar of a data directory, with its log filed among the earlier ones.

So whatever starts from a backup finds no log, and begins a new one under a new key. One key never
signs two histories, even if the tar is unpacked by hand.
"""

SEAL = "backup.json"
FORMAT_VERSION = 1
