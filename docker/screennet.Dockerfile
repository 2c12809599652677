# The `screennet` command.
FROM python:3.11-slim

RUN --mount=source=docker/install-programs,target=/install-programs \
    sh /install-programs poppler-utils ghostscript qpdf \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/source pip install --no-cache-dir /source \
    && useradd --create-home screennet \
    && install --directory --owner screennet /models
USER screennet
ENTRYPOINT ["screennet"]
