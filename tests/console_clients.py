"""A running `screennet console`, and a client that uses any console as a browser does."""

import re
import sys

import httpx
from lxml import html

from stack.processes import Process, wait_for


class LocalConsole(Process):
    def __init__(self, folder, env, *options):
        command = [sys.executable, "-m", "screennet", "console", *options]
        super().__init__(command, folder / "console.log", env=env)
        self._taken = 0

    def next_link(self):
        """Wait for a link that has not been returned yet."""

        def links():
            self.check()
            return re.findall(r"http://\S+", self.log.read_text())

        wait_for("a link", lambda: len(links()) > self._taken)
        self._taken += 1
        return links()[self._taken - 1]


def tree_of(reply):
    return html.fromstring(reply.text)


def text_of(reply):
    return " ".join(tree_of(reply).find(".//main").text_content().split())


def assert_refused(reply, status, cause):
    assert (reply.status_code, cause in text_of(reply)) == (status, True), text_of(reply)


class Visitor(httpx.Client):
    def __init__(self, url="", **options):
        super().__init__(
            base_url=url, follow_redirects=True, timeout=120, trust_env=False, **options
        )

    def sign_in(self, secret="trace-secret", **fields):
        return self.post("sign-in", data={"token": secret, **fields})

    def enter(self, link):
        self.base_url = link.partition("enter/")[0]
        return self.get(link)

    def form_token(self):
        return tree_of(self.get("")).xpath("//input[@name='form_token']/@value")[0]

    def submit(self, path, files=None, headers=None, **fields):
        """`files` has each file's name and content."""
        parts = None if files is None else [("files", file) for file in files]
        data = {"form_token": self.form_token()} | fields
        return self.post(path, data=data, files=parts, headers=headers)

    def verdict(self, reply):
        """Wait for the trace that a form started, and return its case's page."""
        assert reply.status_code == 200, text_of(reply)
        wait_for("a verdict", lambda: self.get(f"{reply.url}/progress").status_code == 204)
        return self.get(reply.url)

    def trace(self, *files, name="A case", **fields):
        return self.verdict(self.submit("cases", files, name=name, **fields))
