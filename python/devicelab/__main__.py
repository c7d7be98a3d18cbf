"""`python -m devicelab` is the `devicelab` command, for an environment whose scripts are not on PATH."""

from .launch import run_command

run_command()
