"""Videos as leaks."""

import subprocess

import cv2
import numpy as np
import pytest

from pages import named, save, text_page
from screennet.camera import screenshot
from screennet.documents import open_document
from screennet.documents.base import ReadOptions
from screennet.documents.video import MOST_SPANS, VideoDocument
from screennet.errors import DocumentError
from servers import installed


def write_video(path, frames):
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), 25, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def frames_of(path, only=(), for_copies=False):
    unused = {"keep_text": False, "flatten": True, "keep_tags": False, "renderer": ""}
    options = ReadOptions(password=None, only=only, for_copies=for_copies, **unused)
    return {page.number: page.pixels for page in VideoDocument(path, options).pages()}


def test_the_sharp_frames_are_chosen_and_can_be_read_again(tmp_path):
    pages = [text_page(seed, (320, 240)) for seed in range(2)]
    frames = [cv2.blur(page, (9, 1)) for page in pages for _ in range(10)]
    frames[3], frames[16] = pages
    video = write_video(tmp_path / "plain.mp4", frames).rename(tmp_path / "100%d.mp4")
    chosen = frames_of(video)
    assert list(chosen) == [4, 17]
    assert np.array_equal(frames_of(video, only=[17])[17], chosen[17])


def test_a_long_video_gives_a_few_frames_from_all_of_it(tmp_path):
    frames = [np.full((32, 32, 3), number // 10, np.uint8) for number in range(2400)]
    chosen = frames_of(write_video(tmp_path / "long.mp4", frames))
    assert len(chosen) == MOST_SPANS
    assert max(chosen) > 2200
    assert all(abs(frame.mean() - number // 10) < 6 for number, frame in chosen.items())


def test_a_still_screen_gives_one_frame(tmp_path):
    still = np.full((64, 64, 3), 200, np.uint8)
    assert len(frames_of(write_video(tmp_path / "still.mp4", [still] * 50))) == 1


def test_a_video_that_is_cut_short_says_so(tmp_path):
    video = write_video(tmp_path / "cut.mp4", [text_page(1, (320, 240))] * 5)
    video.write_bytes(video.read_bytes()[:2000])
    with pytest.raises(DocumentError, match="no frame that can be decoded"):
        frames_of(video)


@pytest.mark.parametrize("name", ["phone.mov", "camcorder.m2ts", "recorder.ts"])
def test_a_real_encoders_video_is_opened(tmp_path, name):
    page, video = text_page(1, (320, 240)), tmp_path / name
    still = ["-loop", "1", "-i", save(page, tmp_path / "page.png"), "-frames:v", "12"]
    command = [installed("ffmpeg"), "-v", "error", *still, "-pix_fmt", "yuv420p", video]
    subprocess.run(command, check=True)
    with open_document(video, for_copies=False) as document:
        assert cv2.PSNR(next(document.pages()).pixels, page) > 22


def test_a_video_cannot_be_marked(tmp_path):
    video = write_video(tmp_path / "a.mp4", [text_page(1, (320, 240))])
    with pytest.raises(DocumentError, match="traced but not marked"):
        frames_of(video, for_copies=True)


@pytest.mark.slow
def test_a_shaky_video_of_two_copies_in_turn_names_both(archive, tmp_path):
    screens = (screenshot(archive.page(*x)) for x in [("bob", "white.png"), ("erin", "scan.jpg")])
    frames = [
        cv2.blur(np.roll(screen[:, 350:1250], number, axis=1), (1 if number == 6 else 25, 1))
        for screen in screens
        for number in range(10)
    ]
    video, report = write_video(tmp_path / "clip.mp4", frames), tmp_path / "report.html"
    assert named(video, home=archive.home, report=report) == ["bob", "erin"]
    assert "clip.mp4, image 17" in report.read_text(encoding="utf-8")
