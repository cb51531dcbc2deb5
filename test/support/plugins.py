"""Making a package's entry points visible to commands, without installing anything."""

import os
import subprocess


def advertise(folder, name, entry_points):
    """Write the metadata that pip would, for `{group: {name: "module:object"}}`."""
    info = folder / f"{name.replace('-', '_')}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    lines = []
    for group, points in entry_points.items():
        lines += [f"[{group}]", *(f"{key} = {value}" for key, value in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))


def run_with(folder, *words):
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.run(words, env=environment, capture_output=True, text=True)
