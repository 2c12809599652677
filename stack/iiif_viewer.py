"""OpenSeadragon in a browser, on a site of its own, for the tests and the benchmarks."""

import io
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Page

from screennet.imaging.arrays import Pixels
from stack.processes import HOST, ROOT

OPENSEADRAGON = ROOT / ".tools/npm/node_modules/openseadragon/build/openseadragon"
"""`make services` installs it."""
LOAD_MILLISECONDS = 120_000

_SITE = """<!doctype html>
<body style="margin: 0; background: #555">
<div id="viewer" style="height: 100vh"></div>
<script src="openseadragon.min.js"></script>
<script>
const viewer = OpenSeadragon({
  id: "viewer", showNavigationControl: false, crossOriginPolicy: "Anonymous", drawer: "canvas",
});
const failures = [];
viewer.addHandler("open-failed", event => failures.push(event.message));
viewer.addHandler("tile-load-failed", event => failures.push(event.message));
</script>
"""
_FRAMES = """async () => {
  for (let frame = 0; frame < 5; frame++) await new Promise(requestAnimationFrame);
}"""
_HAS_SETTLED = "failures.length || viewer.world.getItemAt(0)?.getFullyLoaded()"
_ACTUAL_SIZE = "viewer.viewport.zoomTo(viewer.viewport.imageToViewportZoom(1), null, true)"


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def screenshots(browser: Browser, page_url: str, size: tuple[int, int]) -> dict[str, Pixels]:
    """Show a IIIF image in a window of that size: fitted, and then its middle at 100%."""
    with _site() as url, browser.new_page(viewport={"width": size[0], "height": size[1]}) as tab:
        tab.set_default_timeout(LOAD_MILLISECONDS)
        tab.goto(url)
        tab.evaluate("url => { viewer.open(url) }", f"{page_url}/info.json")
        fitted = _once_loaded(tab)
        tab.evaluate(f"() => {{ {_ACTUAL_SIZE} }}")
        return {"fitted": fitted, "100%": _once_loaded(tab)}


def _once_loaded(tab: Page) -> Pixels:
    tab.evaluate(_FRAMES)
    tab.wait_for_function(_HAS_SETTLED)
    if failures := tab.evaluate("failures"):
        raise RuntimeError(f"the viewer failed: {failures}")
    tab.evaluate(_FRAMES)
    return np.asarray(Image.open(io.BytesIO(tab.screenshot())).convert("RGB"))


@contextmanager
def _site() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "index.html").write_text(_SITE)
        shutil.copy(OPENSEADRAGON / "openseadragon.min.js", folder)
        with ThreadingHTTPServer((HOST, 0), partial(_Quiet, directory=folder)) as server:
            threading.Thread(target=server.serve_forever).start()
            try:
                yield f"http://{HOST}:{server.server_port}/"
            finally:
                server.shutdown()
