"""PyMuPDF has one context and one log for all threads, so whoever calls it holds this lock."""

import threading

MUPDF = threading.RLock()
