# Runs the model server on an NVIDIA GPU. The host needs NVIDIA's container toolkit.
services:
  serving:
    build:
      args: { TAG: 2.21.0-gpu }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
