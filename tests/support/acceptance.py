"""Run a script against a live service: `python -m tests.support.acceptance KIND SCRIPT ARGS...`.

The script's arguments are the service URL followed by ARGS.
"""

import subprocess
import sys

from tests.support.compilation import FAST_STARTUP_SETTINGS
from tests.support.deployments import start_deployment
from tests.support.processes import build_clean_environment

if __name__ == "__main__":
    kind, script, *arguments = sys.argv[1:]
    print(f"On the {kind} deployment:", flush=True)
    with (
        start_deployment(kind, **FAST_STARTUP_SETTINGS) as deployment,
    ):
        command = [sys.executable, script, str(deployment.client.base_url), *arguments]
        subprocess.run(command, env=build_clean_environment(), check=True)
