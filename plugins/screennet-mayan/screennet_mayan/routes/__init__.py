"""The routes by which a file or its picture leaves Mayan. Importing a module patches its routes."""
