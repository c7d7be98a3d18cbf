"""What the kernelspec starts. Usage: python -m devicelab.kernel CONNECTION_FILE"""

import os
import sys

if __name__ == "__main__":
    # Otherwise a student's random.py beside the notebook would replace Python's own.
    sys.path[:] = [folder for folder in sys.path if folder != os.getcwd()]  # noqa: PTH109

    from .launch import run_kernel

    run_kernel()
