"""Run Mayan EDMS and ScreenNet on this machine until interrupted."""

import argparse
import contextlib
import signal
import sys
import time
from pathlib import Path

from stack.mayan.servers import USERS, Servers, running, set_up
from stack.processes import StackError, free_port, is_listening

USUAL_PORTS = (8000, 8601)  # Mayan's, and the HTTP service's


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="Mayan's virtual environment")
    parser.add_argument("folder", type=Path, nargs="?", help="holds all data; omit it to set up")
    arguments = parser.parse_args()
    tools = arguments.tools.absolute()
    if not arguments.folder:
        print("Setting Mayan up, which takes a minute or two...", flush=True)
        set_up(tools)
        return
    ports = [free_port() if is_listening(port) else port for port in USUAL_PORTS]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    print("Starting ScreenNet and Mayan...", flush=True)
    with (
        contextlib.suppress(KeyboardInterrupt),
        running(tools, arguments.folder.resolve(), *ports) as servers,
    ):
        _welcome(servers)
        while True:
            time.sleep(1)
            servers.api.check()
            servers.mayan.check()


def _welcome(servers: Servers) -> None:
    mayan, secrets = servers.mayan.url, servers.secrets
    accounts = "".join(f"  user {user}, password {secrets[user]}\n" for user in USERS)
    print(
        f"Mayan: {mayan}\n{accounts}"
        "Sign in and open sample.pdf, or download Alice's copy of it:\n"
        f"  curl -f -u alice:{secrets['alice']} -o alice.pdf "
        f"{mayan}/api/v4/documents/1/files/1/download/\n"
        f"Then name the copy from a photo or a screenshot: {servers.api_url}/console\n"
        f"  token {secrets['trace']}\n"
        "Ctrl-C stops both.",
        flush=True,
    )


if __name__ == "__main__":
    try:
        main()
    except StackError as error:
        sys.exit(f"error: {error}")
