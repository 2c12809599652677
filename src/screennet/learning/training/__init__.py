"""Training data, the noise layer, the training loop, and export. Only `export` needs TensorFlow."""
