# MinIO's own images are no longer maintained, so this is conda-forge's build, which the tests use.
FROM mambaorg/micromamba:2

RUN micromamba install --yes --name base --override-channels --channel conda-forge minio-server \
    && micromamba clean --all --yes
USER root
RUN install --directory --owner "$MAMBA_USER" /data
USER $MAMBA_USER
