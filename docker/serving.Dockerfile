# TensorFlow Serving with ScreenNet's configuration. Releases arrive in /models/screennet.
ARG TAG=2.21.0
FROM tensorflow/serving:${TAG}

COPY serving/models.config serving/batching.config /etc/screennet/
ENTRYPOINT ["tensorflow_model_server", "--port=8500", "--grpc_max_threads=64", \
    "--model_config_file=/etc/screennet/models.config", \
    "--enable_batching", "--batching_parameters_file=/etc/screennet/batching.config"]
