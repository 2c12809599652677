"""A running service with views, and ways to look at them."""

import io
from contextlib import contextmanager

import numpy as np
from PIL import Image

from http_clients import HttpApi, token


class ViewApi(HttpApi):
    def post_view(self, location, recipient="alice", secret="mark-secret", **fields):
        self.wait()
        fields = {"location": str(location), "recipient": recipient, **fields}
        return self.client.post("/v1/views", json=fields, headers=token(secret))

    def view(self, location, recipient="alice", **fields):
        reply = self.post_view(location, recipient, **fields)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def image(self, page, request="full/max/0/default.png"):
        reply = self.client.get(f"{page}/{request}")
        assert reply.status_code == 200, reply.text
        return np.asarray(Image.open(io.BytesIO(reply.content)))


@contextmanager
def serving_views(folder, *options, env=None):
    """Its installation is `api.home`, and it may read the files in `api.files`."""
    home, files = folder / "home", folder / "files"
    files.mkdir(exist_ok=True)
    env = env or {"SCREENNET_HOME": str(home)}
    with ViewApi(folder, env, f"--allow={files}", "--workers=1", *options) as api:
        api.home, api.files = home, files
        api.wait()
        yield api
