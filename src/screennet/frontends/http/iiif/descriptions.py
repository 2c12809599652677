"""The JSON that viewers read: each page's `info.json`, and the view's manifest."""

from collections.abc import Sequence
from typing import Any

from screennet.frontends.http.iiif import parameters
from screennet.service.views.pyramid import TILE_PX, Pyramid, Size
from screennet.service.views.views import View

IMAGE_CONTEXT = "http://iiif.io/api/image/3/context.json"
PRESENTATION_CONTEXT = "http://iiif.io/api/presentation/3/context.json"


def manifest_url(view_url: str) -> str:
    return f"{view_url}/manifest.json"


def page_url(view_url: str, number: int) -> str:
    return f"{view_url}/{number}"


def image_information(url: str, page: Pyramid) -> dict[str, Any]:
    sizes = filter(parameters.is_within_limits, reversed(page.sizes))
    return {
        "@context": IMAGE_CONTEXT,
        **_image_service(url),
        "protocol": "http://iiif.io/api/image",
        **_measures(page.size),
        "maxWidth": parameters.MOST_SIDE,
        "maxHeight": parameters.MOST_SIDE,
        "maxArea": parameters.MOST_AREA,
        "sizes": list(map(_measures, sizes)),
        "tiles": [{"width": TILE_PX, "scaleFactors": [2**n for n in range(len(page.sizes))]}],
        "extraQualities": [name for name in parameters.QUALITIES if name != "default"],
        "extraFeatures": ["mirroring"],
    }


def manifest(view_url: str, view: View, shapes: Sequence[Size]) -> dict[str, Any]:
    pages = zip(view.numbers, shapes, strict=True)
    return {
        "@context": PRESENTATION_CONTEXT,
        "id": manifest_url(view_url),
        "type": "Manifest",
        "label": {"none": [view.name]},
        "items": [_canvas(view_url, number, shape) for number, shape in pages],
    }


def _canvas(view_url: str, number: int, shape: Size) -> dict[str, Any]:
    url, canvas_id = page_url(view_url, number), f"{view_url}/canvas/{number}"
    painting = {
        "id": f"{canvas_id}/painting",
        "type": "Annotation",
        "motivation": "painting",
        "target": canvas_id,
        "body": {
            "id": f"{url}/full/max/0/default.jpg",
            "type": "Image",
            "format": "image/jpeg",
            "service": [_image_service(url)],
        },
    }
    return {
        "id": canvas_id,
        "type": "Canvas",
        "label": {"none": [str(number)]},
        **_measures(shape),
        "items": [
            {"id": f"{canvas_id}/annotations", "type": "AnnotationPage", "items": [painting]}
        ],
    }


def _image_service(url: str) -> dict[str, str]:
    return {"id": url, "type": "ImageService3", "profile": "level2"}


def _measures(size: Size) -> dict[str, int]:
    return {"width": size[0], "height": size[1]}
