"""Sending mail from a real Mayan."""

import email
import email.policy

from stack.mayan.clients import API


class Outbox:
    """A mailing profile that writes to a folder."""

    def __init__(self, admin, folder):
        self._folder = folder
        self.id = admin.create(
            "/mailing_profiles/",
            label="Outbox",
            enabled=True,
            backend_path="mayan.apps.mailer.mailers.DjangoFileBased",
            backend_data=f'{{"file_path": "{folder}", "from": "mayan@example.org"}}',
        )["id"]

    def send(self, user, model, number, body="Enclosed."):
        path = f"{API}/objects/documents/{model}/{number}/mailing/attachment/"
        fields = {"recipient": "carol@example.org", "subject": "For you", "body": body}
        return user.post(path, json={"mailing_profile": self.id, **fields})

    def take(self):
        """Return the mails that were sent since the last look."""
        mails = []
        for path in self._folder.glob("*"):
            if content := path.read_bytes():
                mails.append(email.message_from_bytes(content, policy=email.policy.default))
            path.unlink()
        return mails
