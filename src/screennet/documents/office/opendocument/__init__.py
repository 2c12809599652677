"""Taking out of an OpenDocument file whatever its copies must not show or depend on."""
