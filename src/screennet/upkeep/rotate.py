"""Taking a new key into use. The old ones stay, since their copies need them."""

from screennet.errors import UsageError
from screennet.installation.key import Key, write_keys
from screennet.installation.opening import KEY_FILE, Installation, given_keys


def rotate_key(installation: Installation) -> Key:
    """Return the key of new copies: one that was added beside the others, or else a fresh one."""
    ledger, settings = installation.ledger, installation.settings
    with ledger.lock("installation"):
        given, known = given_keys(settings), ledger.key_ids()
        new = [key for key in given if key.id not in known]
        if not new:
            if settings.key or ledger.is_shared:
                raise UsageError(
                    "every machine needs the new key before it is used: make one with `openssl "
                    "rand -hex 32`, add it after the old one wherever that is kept, and run this "
                    "again"
                )
            new = [Key.fresh()]
            write_keys(settings.home / KEY_FILE, given + new)
        ledger.add_key(new[-1].id)
    return new[-1]
