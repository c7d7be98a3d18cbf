"""The kernel is TypeScript, run by Node. This package starts it, and adds `%%devicelab` to IPython."""

# Nothing is imported here: when a kernel starts, the notebook's folder is still on the path. See kernel.py.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def load_ipython_extension(shell: "InteractiveShell") -> None:
    from .magic import load

    load(shell)


def unload_ipython_extension(shell: "InteractiveShell") -> None:
    from .magic import unload

    unload(shell)
