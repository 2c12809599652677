"""The file around a copy's pages. It starts empty, and takes only what is known to be safe."""
