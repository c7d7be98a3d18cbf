"""A JupyterHub that gives each student a Slurm job with one card. docs/clusters.md says how to set it up."""

import os
import shlex
import socket
import sys
from pathlib import Path

from batchspawner import SlurmSpawner

c = get_config()  # noqa: F821

# The environment that holds devicelab, JupyterHub and batchspawner. Every node must have it at this path.
INSTALL = Path(os.environ.get("DEVICELAB_PREFIX", sys.prefix))

# Members of this Unix group log in with their own password.
c.LocalAuthenticator.allowed_groups = {"students"}

c.JupyterHub.spawner_class = SlurmSpawner
c.SlurmSpawner.req_gres = "gpu:1"
c.SlurmSpawner.req_nprocs = "4"
c.SlurmSpawner.req_memory = "8G"
c.SlurmSpawner.req_runtime = "02:00:00"
# The server is one process, and under srun it would not inherit the job's count of processors.
c.SlurmSpawner.req_srun = ""
# Runs in the student's home. `labs` never overwrites their work, and the server starts even if it fails.
c.SlurmSpawner.req_prologue = f"""
export PATH={shlex.quote(str(INSTALL / "bin"))}:$PATH
devicelab labs course || true
"""
# How long a student may wait in the queue, in seconds.
c.SlurmSpawner.start_timeout = 600

# Compute nodes often have no network. Slurm sets CUDA_VISIBLE_DEVICES.
c.Spawner.environment = {"DEVICELAB_OFFLINE": "1"}
c.Spawner.default_url = "/lab/tree/course"
# A job keeps its card until it ends, so end idle kernels, and then the idle server.
c.Spawner.args = [
    "--MappingKernelManager.cull_idle_timeout=1800",
    "--ServerApp.shutdown_no_activity_timeout=600",
]

# Compute nodes reach the hub here.
c.JupyterHub.hub_bind_url = f"http://{socket.gethostname()}:8081"
# Put a reverse proxy with TLS in front of this address.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"
