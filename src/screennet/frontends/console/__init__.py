"""The investigators' console: pages for a browser. `app.py` puts them together."""
