# Airflow with ScreenNet's provider and DAGs. It has no TensorFlow: the model server does that work.
FROM apache/airflow:3.3.2

COPY --chown=airflow:root . /tmp/screennet
# Naming Airflow's version keeps pip from changing it.
RUN pip install --no-cache-dir "/tmp/screennet[airflow]" "apache-airflow==${AIRFLOW_VERSION}"
COPY --chown=airflow:root dags /opt/airflow/dags
