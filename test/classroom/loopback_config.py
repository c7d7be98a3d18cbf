"""An example hub, changed only so that it needs no system accounts of its own and no fixed ports."""

import json
import os
import shlex

from batchspawner import SlurmSpawner
from traitlets import Unicode

c = get_config()  # noqa: F821
load_subconfig("jupyterhub_config.py")  # noqa: F821

test = json.loads(os.environ["HUB_TEST"])
public, hub, proxy = (f"http://127.0.0.1:{port}" for port in test["ports"])

c.JupyterHub.bind_url = public
c.JupyterHub.hub_bind_url = hub
c.ConfigurableHTTPProxy.api_url = proxy
c.JupyterHub.authenticator_class = "null"
c.Spawner.args = [*c.Spawner.args, "--allow-root", "--ServerApp.jpserver_extensions=jupyterlab=True"]
c.Spawner.env_keep = ["PATH", "JUPYTERLAB_DIR", *test["keep"]]
c.Spawner.http_timeout = c.Spawner.start_timeout = 120
c.JupyterHub.services = [{"name": "test", "api_token": test["token"]}]
c.JupyterHub.load_roles = [
    {"name": "test", "services": ["test"], "scopes": ["admin:users", "admin:servers", "access:servers"]}
]


class LoopbackSlurmSpawner(SlurmSpawner):
    """batchspawner takes neither the address nor the home from a configuration."""

    ip = Unicode("127.0.0.1")

    def user_env(self, env):
        return super().user_env(env) | {"HOME": os.path.abspath("home")}

    def get_req_subvars(self):
        return super().get_req_subvars() | {"homedir": shlex.quote(os.path.abspath("home"))}


if c.JupyterHub.spawner_class is SlurmSpawner:
    c.JupyterHub.spawner_class = LoopbackSlurmSpawner
else:
    c.JupyterHub.spawner_class = "simple"
    c.SimpleLocalProcessSpawner.home_dir_template = os.path.abspath("homes/{username}")
