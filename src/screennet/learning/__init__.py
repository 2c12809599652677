"""Making and serving releases. Nothing outside this imports Keras or TensorFlow."""
