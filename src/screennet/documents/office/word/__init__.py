"""Making a Word file's XML say only what its final, printed form shows."""
