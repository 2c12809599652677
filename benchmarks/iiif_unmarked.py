"""What a tile is measured against: cutting and saving it from an unmarked page, held decoded.

    python -m benchmarks.iiif_unmarked PAGE PORT

That serves those tiles, with the service's own web framework and no checks.
"""

import io
import sys

import uvicorn
from fastapi import FastAPI, Response
from PIL import Image

from screennet.frontends.http.iiif.images import JPEG_QUALITY
from stack.processes import HOST


def plain_tile(page: Image.Image, region: str, size: str) -> bytes:
    left, top, width, height = map(int, region.split(","))
    tile, buffer = page.crop((left, top, left + width, top + height)), io.BytesIO()
    across, down = map(int, size.split(","))
    if tile.size != (across, down):
        tile = tile.resize((across, down), Image.Resampling.BOX)
    tile.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()


def main() -> None:
    app, page = FastAPI(), Image.open(sys.argv[1])
    page.load()

    @app.get("/{region}/{size}/0/default.jpg")
    async def tile(region: str, size: str) -> Response:
        return Response(plain_tile(page, region, size), media_type="image/jpeg")

    uvicorn.run(app, host=HOST, port=int(sys.argv[2]), log_level="error", timeout_keep_alive=75)


if __name__ == "__main__":
    main()
