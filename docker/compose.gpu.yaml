# Runs the model server and training on an NVIDIA GPU. The host needs NVIDIA's container toolkit.
x-gpu: &gpu
  environment:
    TF_FORCE_GPU_ALLOW_GROWTH: "true" # or the first of the two takes all of the GPU's memory
  deploy:
    resources:
      reservations:
        devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

services:
  serving:
    <<: *gpu
    build:
      args: { TAG: 2.21.0-gpu }

  airflow-trainer:
    <<: *gpu
    build:
      args: { EXTRAS: "airflow,gpu" }
