# The whole pipeline. docs/deployment.md explains it; `docker/make-env` makes the passwords.
name: screennet

x-airflow: &airflow
  build: { context: .., dockerfile: docker/airflow.Dockerfile }
  restart: unless-stopped
  volumes: ["airflow-logs:/opt/airflow/logs"]
  depends_on:
    airflow-init: { condition: service_completed_successfully }
    redis: { condition: service_started }
  environment: &airflow-settings
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow-api:8080/execution/
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False"
    AIRFLOW__CORE__PARALLELISM: "128" # so that the pool is the limit, and not the default of 32
    AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: "600" # the files are part of the image
    AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run docker/make-env}
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SESSION_SECRET:?run docker/make-env}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run docker/make-env}
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://screennet:${POSTGRES_PASSWORD}@postgres/airflow
    AIRFLOW__CELERY__RESULT_BACKEND: db+postgresql+psycopg2://screennet:${POSTGRES_PASSWORD}@postgres/airflow
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD}@redis:6379/0
    AIRFLOW__CELERY__WORKER_CONCURRENCY: "2"
    # A task that runs longer is ended. The default is 24 hours, and retraining may take 7 days.
    AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "691200" # 8 days
    AIRFLOW__SCREENNET__POOL: screennet
    AIRFLOW__SCREENNET__SLOTS: ${POOL_SLOTS:-4}
    AIRFLOW__SCREENNET__SOURCE: s3://documents
    AIRFLOW__SCREENNET__OUT: s3://copies
    AIRFLOW__SCREENNET__SCHEDULE: ${SCHEDULE:-}
    AIRFLOW__SCREENNET__RECIPIENTS_FILE: ${RECIPIENTS_FILE:-}
    AIRFLOW__SCREENNET__RETRAIN_PAGES: ${RETRAIN_PAGES:-}
    AIRFLOW__SCREENNET__RETRAIN_QUEUE: training
    AIRFLOW__SCREENNET__UPKEEP_BACKUP: ${BACKUP:-}
    AIRFLOW__SCREENNET__NOTIFIER: ${NOTIFIER:-}
    AIRFLOW__SCREENNET__NOTIFIER_KWARGS: ${NOTIFIER_KWARGS:-}

x-screennet: &screennet
  build: { context: .., dockerfile: docker/screennet.Dockerfile }
  environment: &records
    SCREENNET_LEDGER: &ledger postgresql://screennet:${POSTGRES_PASSWORD}@postgres/screennet
    SCREENNET_STORE: &store s3://screennet-store
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_ACCESS_KEY_ID: screennet
    AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD}
    AWS_DEFAULT_REGION: us-east-1

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=400] # for 128 tasks, and Airflow's own
    environment:
      POSTGRES_USER: screennet
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env}
    configs: [{ source: databases, target: /docker-entrypoint-initdb.d/airflow.sql }]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the socket already answers while the databases are being made.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=screennet]
      interval: 3s
      retries: 40

  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?run docker/make-env}"]

  minio:
    build: { context: .., dockerfile: docker/minio.Dockerfile }
    restart: unless-stopped
    # A folder in the data folder is a bucket.
    command: [bash, -c, "mkdir -p /data/{documents,copies,leaks,screennet-store,backups} && exec minio server /data --console-address :9001"]
    environment:
      MINIO_ROOT_USER: screennet
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?run docker/make-env}
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
    ports: ["127.0.0.1:9000:9000", "127.0.0.1:9001:9001"]
    volumes: ["minio:/data"]
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9000"]
      interval: 3s
      retries: 40

  # Makes or migrates the ledger. `docker compose run --rm screennet trace ...` uses it too.
  screennet:
    <<: *screennet
    command: [init]
    environment:
      <<: *records
      SCREENNET_KEY: ${SCREENNET_KEY:?run docker/make-env}
    depends_on:
      postgres: { condition: service_healthy }
      minio: { condition: service_healthy }

  release-sync:
    <<: *screennet
    restart: unless-stopped
    init: true
    command: [release, sync, /models/screennet, --watch]
    volumes: ["models:/models"]
    depends_on:
      screennet: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD-SHELL, "ls /models/screennet/*/saved_model.pb"]
      interval: 3s
      retries: 40

  serving:
    build: { context: .., dockerfile: docker/serving.Dockerfile }
    restart: unless-stopped
    init: true
    ports: ["127.0.0.1:8500:8500"]
    volumes:
      - { type: volume, source: models, target: /models, read_only: true, volume: { nocopy: true } }
    depends_on:
      release-sync: { condition: service_healthy }
    healthcheck:
      # The port opens only when every version is warmed up. The image has bash, but no curl.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8500"]
      interval: 5s
      start_period: 5m

  # Inside its container it listens on every address, so it needs TLS.
  api:
    <<: *screennet
    restart: unless-stopped
    init: true
    command:
      - api
      - --host=0.0.0.0
      - --cert=/run/secrets/api-cert
      - --key=/run/secrets/api-key
      - --metrics-port=8601
      - --http-port=8602
      - --allow=s3://documents
      - --allow=s3://leaks
    environment:
      <<: *records
      SCREENNET_KEY: ${SCREENNET_KEY}
      SCREENNET_API_TOKENS: ${API_TOKENS:?run docker/make-env}
      SCREENNET_API_TRACE_TOKENS: ${API_TRACE_TOKENS:?run docker/make-env}
      SCREENNET_SERVING: serving:8500
      SCREENNET_SERVING_TLS: "false"
    secrets: [api-cert, api-key]
    ports: ["127.0.0.1:8600:8600", "127.0.0.1:8601:8601", "127.0.0.1:8602:8602"]
    stop_grace_period: 30s
    depends_on:
      serving: { condition: service_healthy }
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8600"]
      interval: 10s
      start_period: 60s

  airflow-init:
    <<: *airflow
    restart: "no"
    command: [pools, set, screennet, "${POOL_SLOTS:-4}", "Tasks that call the model server"]
    environment:
      <<: *airflow-settings
      _AIRFLOW_DB_MIGRATE: "true"
      _AIRFLOW_WWW_USER_CREATE: "true"
      _AIRFLOW_WWW_USER_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run docker/make-env}
    depends_on:
      postgres: { condition: service_healthy }

  airflow-api:
    <<: *airflow
    command: [api-server]
    ports: ["127.0.0.1:8080:8080"]

  airflow-scheduler:
    <<: *airflow
    command: [scheduler]

  airflow-dag-processor:
    <<: *airflow
    command: [dag-processor]

  # Of Airflow's services, only the workers get the key.
  airflow-worker:
    <<: *airflow
    command: [celery, worker]
    scale: 2
    stop_grace_period: 6h # the longest that a batch may take
    environment:
      <<: *airflow-settings
      DUMB_INIT_SETSID: "0" # a stop reaches Celery alone, which lets its tasks finish
      SCREENNET_CORES: "1" # for each task
      AIRFLOW_CONN_SCREENNET_LEDGER: *ledger
      AIRFLOW_CONN_SCREENNET_S3: &s3 aws://screennet:${MINIO_PASSWORD}@/?endpoint_url=http%3A%2F%2Fminio%3A9000&region_name=us-east-1
      AIRFLOW_CONN_SCREENNET_SERVING: tensorflow-serving://serving:8500?tls=false
      AIRFLOW_VAR_SCREENNET_STORE: *store
      AIRFLOW_VAR_SCREENNET_SECRET_KEY: ${SCREENNET_KEY}
    depends_on:
      airflow-api: { condition: service_started }
      serving: { condition: service_healthy }

  # Runs the tasks of screennet_retrain that need TensorFlow.
  airflow-trainer:
    <<: *airflow
    build:
      { context: .., dockerfile: docker/airflow.Dockerfile, args: { EXTRAS: "airflow,train" } }
    command: [celery, worker, --queues, training, --concurrency, "1"]
    stop_grace_period: 6h # training that is killed after that resumes from its checkpoint
    volumes: ["airflow-logs:/opt/airflow/logs", "checkpoints:/opt/airflow/cache"]
    environment:
      <<: *airflow-settings
      DUMB_INIT_SETSID: "0"
      SCREENNET_CACHE: /opt/airflow/cache
      AIRFLOW_CONN_SCREENNET_LEDGER: *ledger
      AIRFLOW_CONN_SCREENNET_S3: *s3
      AIRFLOW_VAR_SCREENNET_STORE: *store
    depends_on:
      airflow-api: { condition: service_started }
      screennet: { condition: service_completed_successfully } # so MinIO is stopped after it

secrets:
  api-cert: { file: tls/cert.pem }
  api-key: { file: tls/key.pem }

configs:
  databases:
    content: CREATE DATABASE airflow;

volumes:
  airflow-logs:
  checkpoints:
  minio:
  models:
  postgres:
