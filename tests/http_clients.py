"""A running `screennet api --http-port`, and ways to call it."""

import httpx

from api_clients import Api
from stack.processes import HOST, free_port


def token(secret):
    return {"Authorization": f"Bearer {secret}"}


def assert_problem(reply, status, cause=""):
    assert reply.headers["content-type"] == "application/problem+json", reply.text[:300]
    problem = reply.json()
    assert (reply.status_code, problem["status"]) == (status, status), problem
    assert cause in problem["detail"], problem


class HttpApi(Api):
    def __init__(self, folder, env, *options):
        self.http_port = free_port()
        super().__init__(folder, env, f"--http-port={self.http_port}", *options)
        self.url = f"http://{HOST}:{self.http_port}"
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def __exit__(self, *_):
        self.client.close()
        self.stop()

    def post(self, path, content, secret, headers=None, **query):
        self.wait()
        headers = token(secret) | (headers or {})
        return self.client.post(path, content=content, params=query, headers=headers)

    def post_copy(self, content=b"", recipient="alice", secret="mark-secret", **query):
        return self.post("/v1/copies", content, secret, recipient=recipient, **query)

    def post_trace(self, content=b"", secret="trace-secret", **query):
        return self.post("/v1/traces", content, secret, **query)
