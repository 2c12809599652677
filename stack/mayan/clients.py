"""Using a real Mayan as its users do: through its REST API, and through its forms."""

from dataclasses import dataclass
from typing import Any

import httpx

from stack.processes import StackError

API = "/api/v4"


@dataclass(frozen=True)
class Document:
    id: int
    file: int
    version: int
    file_page: int
    version_page: int

    @property
    def url(self) -> str:
        return f"{API}/documents/{self.id}"

    @property
    def download(self) -> str:
        return f"{self.url}/files/{self.file}/download/"

    @property
    def file_image(self) -> str:
        return f"{self.url}/files/{self.file}/pages/{self.file_page}/image/"

    @property
    def image(self) -> str:
        return f"{self.url}/versions/{self.version}/pages/{self.version_page}/image/"

    def resized(self, width: int) -> str:
        resize = f"transformation_0_name=resize&transformation_0_argument__width={width}"
        return f"{self.image}?{resize}&_hash=1"

    @property
    def form_download(self) -> str:
        return f"/document_downloads/documents/files/{self.file}/download/"

    @property
    def printed(self) -> str:
        return f"/documents/documents/versions/{self.version}/print/pdf/"


def ok(reply: httpx.Response) -> httpx.Response:
    if reply.is_error:
        raise StackError(f"{reply.url} gave {reply.status_code}: {reply.text[-600:]}")
    return reply


class User(httpx.Client):
    """Signed in through the form, as in a browser."""

    def __init__(self, url: str, name: str, password: str) -> None:
        super().__init__(base_url=url, timeout=300, trust_env=False)
        self.name, self.password = name, password
        login = "/authentication/login/"
        ok(self.get(login))
        self.submit(login, {"username": name, "password": password})
        self.headers["X-CSRFToken"] = self.cookies["csrftoken"]
        self.id = self.json("/users/current/")["id"]

    def json(self, path: str) -> Any:
        return ok(self.get(API + path)).json()

    def create(self, path: str, **fields: Any) -> Any:
        reply = ok(self.post(API + path, json=fields))
        return reply.json() if reply.content else None

    def submit(self, path: str, form: dict[str, Any]) -> None:
        """Post a form, and check that it was accepted."""
        reply = self.post(path, data={"csrfmiddlewaretoken": self.cookies["csrftoken"], **form})
        if not ok(reply).is_redirect:
            raise StackError(f"{path} did not accept its form")

    def document(self, number: int) -> Document:
        found = self.json(f"/documents/{number}/")
        file, version = found["file_latest"]["id"], found["version_active"]["id"]
        pages = (
            self.json(f"/documents/{number}/{part}/pages/")["results"]
            for part in (f"files/{file}", f"versions/{version}")
        )
        return Document(number, file, version, *(p[0]["id"] if p else 0 for p in pages))

    def upload(self, name: str, content: bytes) -> Document:
        upload: dict[str, Any] = {
            "data": {"document_type_id": 1},
            "files": {"file": (name, content)},
        }
        return self.document(ok(self.post(f"{API}/documents/upload/", **upload)).json()["id"])

    def stored(self) -> list[str]:
        """Return the URLs of this user's files in the downloads area, the newest first."""
        files = self.json("/downloads/")["results"]
        return [f["download_url"] for f in files if f["user"]["id"] == self.id]

    def export(self, document: Document) -> None:
        self.create(f"/documents/{document.id}/versions/{document.version}/export/")

    def zip(self, *documents: Document) -> None:
        form: dict[str, Any] = dict.fromkeys(
            ("form-TOTAL_FORMS", "form-INITIAL_FORMS"), len(documents)
        )
        for row, document in enumerate(documents):
            form |= {f"form-{row}-document_file_id": document.file, f"form-{row}-include": "on"}
        numbers = ",".join(str(document.id) for document in documents)
        self.submit(f"/document_downloads/documents/multiple/download/?id_list={numbers}", form)

    def messages(self) -> list[str]:
        return [f"{m['subject']} {m['body']}" for m in self.json("/messages/")["results"]]
