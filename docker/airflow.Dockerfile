# Airflow with ScreenNet's provider and DAGs. Only the trainer has TensorFlow.
FROM apache/airflow:3.3.2

USER root
RUN --mount=source=docker/install-programs,target=/install-programs \
    sh /install-programs poppler-utils ghostscript qpdf \
    && rm -rf /var/lib/apt/lists/*
USER airflow

ARG EXTRAS=airflow
COPY --chown=airflow:root . /tmp/screennet
# Naming Airflow's version keeps pip from changing it.
RUN pip install --no-cache-dir "/tmp/screennet[${EXTRAS}]" "apache-airflow==${AIRFLOW_VERSION}"
# A volume takes its owner from the folder that it covers.
RUN mkdir -p /opt/airflow/cache
COPY --chown=airflow:root dags /opt/airflow/dags
