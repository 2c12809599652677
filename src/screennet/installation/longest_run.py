"""How long a bulk run may last. DAG files import this, so it imports next to nothing."""

from datetime import timedelta

LONGEST_RUN = timedelta(hours=24)
"""The DAG stops a run after this long, and the model server keeps a replaced release as long."""
