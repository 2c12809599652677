"""What a real viewer shows of a view is traced to its reader."""

import os

import pytest

from browsers import browser  # noqa: F401
from iiif_clients import serving_views
from pages import named, save, scan
from screennet.camera import MONITOR, SENSOR, Shot, capture
from screennet.simulation.sample import write_sample
from stack.iiif_viewer import OPENSEADRAGON, screenshots

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    if not (OPENSEADRAGON.exists() or os.environ.get("SCREENNET_TEST_SERVICES")):
        pytest.skip("OpenSeadragon is not installed; `make services` installs it")
    with serving_views(tmp_path_factory.mktemp("viewer")) as server:
        save(scan(1, (1700, 2200), letters=34), server.files / "scan.jpg", quality=85)
        write_sample(server.files / "report.pdf")
        yield server


@pytest.mark.parametrize("name", ["scan.jpg", "report.pdf"])
def test_a_screenshot_and_a_photo_of_the_viewer_trace(api, browser, tmp_path, name):  # noqa: F811
    api.view(api.files / name, "alice")
    page = api.view(api.files / name, "bob")["pages"][0]
    for zoom, screen in screenshots(browser, page, MONITOR).items():
        shot = save(screen, tmp_path / f"{zoom}.png")
        photo = save(capture(screen, Shot(), SENSOR), tmp_path / f"{zoom}.jpg", quality=88)
        assert [named(leak, home=api.home) for leak in (shot, photo)] == [["bob"]] * 2, zoom
