"""The name of this machine's processor, for a measured time to be read by."""

import platform
import re
from pathlib import Path


def processor() -> str:
    """On Linux, Python itself gives only the architecture."""
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"^model name\s*: (.+)", listing.read_text(), re.M)
    return named[1] if named else platform.processor() or platform.machine()
