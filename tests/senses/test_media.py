"""Files as a viewer shows them, and on the scale that was meant."""

import fractions

import av
import numpy as np
import pytest
from PIL import Image

import drosim
from drosim.senses.sight.picture_files import frames_of_file

CORNER = np.zeros((32, 48), np.uint8)
CORNER[:8, :16] = 255
AS_SHOWN = {
    2: np.fliplr(CORNER), 3: np.rot90(CORNER, 2), 4: np.flipud(CORNER), 5: CORNER.T,
    6: np.rot90(CORNER, -1), 7: np.rot90(CORNER, 2).T, 8: np.rot90(CORNER),
}  # fmt: skip


def first_frame(path):
    pixels = next(frames_of_file(path, 30))[0]
    return (pixels if pixels.ndim == 2 else pixels[..., 0]) > 127


@pytest.mark.parametrize("orientation", AS_SHOWN)
@pytest.mark.parametrize("form", ["L.tif", "I;16.tif", "RGB.tif", "L.png"])
def test_a_picture_is_turned_by_its_orientation(tmp_path, form, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    Image.fromarray(CORNER).convert(form.partition(".")[0]).save(tmp_path / form, exif=exif)
    assert np.array_equal(first_frame(tmp_path / form), AS_SHOWN[orientation] > 0)


def write_video(path, lengths, prepare=lambda stream: None):
    with av.open(path, "w") as video:
        stream = video.add_stream("mpeg4", 50, width=48, height=32, pix_fmt="yuv420p")
        prepare(stream)
        frame, packets = av.VideoFrame.from_ndarray(np.dstack([CORNER] * 3)), []
        for frame.pts in range(len(lengths)):
            frame.time_base = fractions.Fraction(1, 50)
            packets += stream.encode(frame)
        for packet, packet.duration in zip(packets + stream.encode(), lengths, strict=True):
            video.mux(packet)
    return path


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_video_is_turned_and_mirrored_by_its_display_matrix(tmp_path, turns, mirrored):
    def prepare(stream):
        if not hasattr(stream, "set_display_rotation"):
            pytest.skip("this av reads such a video, but cannot write one")
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    expected = np.rot90(CORNER, turns)[:, :: -1 if mirrored else 1] > 0
    assert np.array_equal(first_frame(write_video(tmp_path / "v.mp4", [1, 1], prepare)), expected)


def test_a_videos_last_frame_lasts_as_long_as_it_is_held(tmp_path):
    frames = list(frames_of_file(write_video(tmp_path / "v.mp4", [1] * 20 + [50]), 30))
    assert frames[-1][1] == pytest.approx(1400)


TONE = np.sin(np.arange(2000) / 8)


@pytest.mark.parametrize("samples", [100 * TONE, 30_000 * TONE, (30_000 * TONE).astype(np.int32)])
def test_sound_on_an_unlikely_scale_gets_a_warning(samples):
    with pytest.warns(drosim.DrosimWarning, match="times full scale"):
        drosim.hear(samples, sample_rate=10_000)


@pytest.mark.parametrize("pixels", [CORNER // 255, CORNER.astype(np.uint16) * 16])
def test_a_picture_on_an_unlikely_scale_gets_a_warning(pixels):
    with pytest.warns(drosim.DrosimWarning, match="nearly black"):
        drosim.see(pixels, duration="1ms")


@pytest.mark.filterwarnings("error::drosim.DrosimWarning")
def test_media_that_begin_faintly_get_none():
    assert len(drosim.hear(np.append(np.full(70_000, 1e-4), TONE), sample_rate=10_000)) == 72_000
    assert len(drosim.see([CORNER // 255, CORNER], fps=1000).voltage) == 2
