"""moto's server, made to take keys with a line break, as S3 and MinIO do."""

from moto.moto_server import werkzeug_app
from moto.server import main


class AcrossLines(werkzeug_app.RegexConverter):
    """moto's routes match a key with `.+`, which stops at a line break."""

    def __init__(self, url_map, pattern):
        super().__init__(url_map, f"(?s:{pattern})")


if __name__ == "__main__":
    werkzeug_app.RegexConverter = AcrossLines
    main()
