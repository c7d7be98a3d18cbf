"""A JupyterHub for a class on one machine. docs/clusters.md says how to set it up.

Each student has a system account and a row in seats.csv, which is beside this file.
"""

import csv
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jupyterhub.spawner import Spawner

c = get_config()  # noqa: F821

HERE = Path(__file__).resolve().parent
# The environment that has the wheel, or the folder of an install by npm. Students need only to read it.
INSTALL = Path(os.environ.get("DEVICELAB_PREFIX", "/opt/devicelab"))
COLUMNS = ["user", "cards", "device", "memory_limit"]


def column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def read_seats() -> dict[str, dict[str, str]]:
    """The columns may be in any order and letter case. Other columns and blank rows are ignored."""
    # A spreadsheet may start the file with a byte-order mark.
    with (HERE / "seats.csv").open(newline="", encoding="utf-8-sig") as file:
        lines = list(file)
    # Only the header shows the delimiter for certain, because a field such as gpu,sim has commas too.
    start = next(
        (i for i, line in enumerate(lines) if "user" in line.lower() and "cards" in line.lower()), None
    )
    wanted = f"seats.csv needs a header row with each of these once: {', '.join(COLUMNS)}"
    if start is None:
        raise ValueError(wanted)
    try:
        delimiter = csv.Sniffer().sniff(lines[start], delimiters=",;\t|").delimiter
    except csv.Error:
        raise ValueError(f"{wanted}. Separate them with commas, semicolons or tabs") from None
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    header = [column_name(heading) for heading in next(reader)]
    if any(header.count(column) != 1 for column in COLUMNS):
        raise ValueError(wanted)

    seats = {}
    for row in reader:
        row = [field.strip() for field in row]
        if not any(row):
            continue
        where = f"seats.csv, line {start + reader.line_num}"
        if len(row) != len(header):
            raise ValueError(
                f"{where} has {len(row)} fields, and the header has {len(header)}. "
                'Put a list in quotes: "gpu,sim"'
            )
        seat = dict(zip(header, row))
        user = seat["user"].lower()
        if not user:
            raise ValueError(f"{where} has no user. Name one, or delete the row")
        if user in seats:
            raise ValueError(f"{where} is a second row for {user}. Delete one of them")
        seats[user] = {column: seat[column] for column in COLUMNS} | {"user": user}
    return seats


def take_seat(spawner: "Spawner") -> None:
    """Reads the file at each start, so a student can be moved without restarting the hub."""
    seat = read_seats().get(spawner.user.name)
    if seat is None:
        raise ValueError(f"{spawner.user.name} has no row in seats.csv")
    spawner.environment = {
        **spawner.environment,
        # Empty means no card. Leaving it unset would mean every card.
        "CUDA_VISIBLE_DEVICES": seat["cards"],
        "DEVICELAB_DEVICE": seat["device"],
        "DEVICELAB_MEMORY_LIMIT": seat["memory_limit"],
    }


c.Authenticator.allowed_users = set(read_seats())
c.Spawner.pre_spawn_hook = take_seat
c.Spawner.environment = {
    "JUPYTER_PATH": str(INSTALL / "share" / "jupyter"),
    # Numbers the cards as nvidia-smi does.
    "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
    "DEVICELAB_OFFLINE": "1",
}

# Runs as the student. `labs` never overwrites their work, and the server starts even if it fails.
c.Spawner.cmd = [
    "sh",
    "-c",
    'PATH="$0/bin:$0/node_modules/.bin:$PATH"; '
    'devicelab labs "$HOME/course"; exec jupyterhub-singleuser "$@"',
    str(INSTALL),
]
c.Spawner.default_url = "/lab/tree/course"
# A kernel that is left open keeps its share of a card, so end those that are idle for an hour.
c.Spawner.args = ["--MappingKernelManager.cull_idle_timeout=3600"]

# Put a reverse proxy with TLS in front of this address.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"
