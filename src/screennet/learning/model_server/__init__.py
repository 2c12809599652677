"""The model server's side: its folder of versions, and a stand-in for TensorFlow Serving."""
