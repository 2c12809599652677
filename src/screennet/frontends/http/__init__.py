"""The service over HTTP. `app.py` lists the routes, and `server.py` runs them."""
