import io
import struct
import xml.etree.ElementTree as ET
import zlib
from pathlib import Path

import gloaming
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
import torch
from gloaming import GloamingError
from gloaming.files import writing
from gloaming.files.folders import output_names
from gloaming.files.photo import SRGB, Photo, convert, with_depth
from gloaming.files.reading import read_mask, read_photo
from gloaming.files.writing import write_photo
from helpers import difference
from PIL import Image, ImageOps
from PIL.ExifTags import IFD, Base

D65, D50 = [0.3127, 0.329, 1], [0.3457, 0.3585, 1]
PROFILES = {
    "p3": imagecodecs.cms_profile(
        "rgb", whitepoint=D65, primaries=[0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1], gamma=2.2
    ),
    "adobe": imagecodecs.cms_profile("adobergb"),
    "prophoto": imagecodecs.cms_profile(
        "rgb",
        whitepoint=D50,
        primaries=[0.7347, 0.2653, 1, 0.1596, 0.8404, 1, 0.0366, 0.0001, 1],
        gamma=1.8,
    ),
}


def srgb(path):
    return with_depth(read_photo(path).pixels, torch.uint8).numpy()


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("progressive.JPG", "RGB", {"progressive": True, "quality": 98, "subsampling": 0}),
        ("cmyk.jpeg", "CMYK", {"quality": 98}),
        ("grey.jpg", "L", {"quality": 98}),
        ("палитра 夕暮れ.PnG", "P", {}),
        ("bits.png", "1", {}),
        ("alpha.png", "LA", {}),
        ("lzw.tif", "RGB", {"compression": "tiff_lzw"}),
        ("cmyk.tiff", "CMYK", {}),
        ("a.webp", "RGBA", {"lossless": True}),
        ("a.heic", "RGB", {"quality": 95}),
        ("a.avif", "RGB", {"quality": 95}),
        ("really-a-png.jpg", "RGB", {"format": "PNG"}),
    ],
)
def test_files_as_programs_save_them(small, tmp_path, name, mode, options):
    image = Image.fromarray(small).convert(mode)
    image.save(tmp_path / name, **options)
    assert difference(srgb(tmp_path / name), image.convert("RGB")).mean() < 3


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".heic", ".avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_all_orientations_come_upright(small, tmp_path, suffix, orientation):  # Report 15.
    image = Image.fromarray(small)
    image.getexif()[Base.Orientation] = orientation
    image.save(
        tmp_path / f"a{suffix}", exif=image.getexif().tobytes(), quality=95
    ) if suffix != ".tif" else image.save(tmp_path / "a.tif", exif=image.getexif())
    upright = ImageOps.exif_transpose(image)
    write_photo(read_photo(tmp_path / f"a{suffix}"), tmp_path / "out.png")
    assert difference(ImageOps.exif_transpose(Image.open(tmp_path / "out.png")), upright).mean() < 4


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_are_kept(tmp_path, channels):
    samples = np.random.default_rng(0).integers(0, 65536, (20, 30, channels), np.uint16)
    kind = {"photometric": "rgb", "extrasamples": [2] * (channels - 3)} if channels > 1 else {}
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(samples.squeeze()))
    tifffile.imwrite(
        tmp_path / "b.tif", samples.squeeze(), compression="lzw", byteorder=">", **kind
    )
    turned = [(Base.Orientation, "H", 1, 6, True)]
    tifffile.imwrite(tmp_path / "c.tif", np.rot90(samples).squeeze(), extratags=turned, **kind)
    expected = samples.repeat(3, 2) if channels == 1 else samples
    for name in ("a.png", "b.tif", "c.tif"):
        photo = read_photo(tmp_path / name)
        write_photo(photo, tmp_path / "out.png")
        write_photo(photo, tmp_path / "out.tif")
        assert (imagecodecs.png_decode((tmp_path / "out.png").read_bytes()) == expected).all()
        assert (tifffile.imread(tmp_path / "out.tif") == expected).all()


def test_ten_bit_files_keep_their_depth(tmp_path):
    ramp = np.linspace(0, 1023, 1024).reshape(32, 32, 1).repeat(3, 2).astype(np.uint16)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(ramp, 100, bitspersample=10))
    pillow_heif.encode("RGB;16", (32, 32), (ramp << 6).tobytes(), tmp_path / "a.heic", quality=-1)
    for name in ("a.avif", "a.heic"):
        assert difference(read_photo(tmp_path / name).stored.numpy() / 64, ramp).max() < 2.5


@pytest.mark.parametrize("name", PROFILES)
def test_a_wide_gamut_photo_gets_the_light_of_its_srgb_twin(small, tmp_path, name):
    wide = convert(torch.from_numpy(small), SRGB, PROFILES[name])
    write_photo(Photo(wide, profile=PROFILES[name]), tmp_path / "wide.tif")
    result = gloaming.transfer(tmp_path / "wide.tif", "golden")
    assert result.info["icc_profile"] == PROFILES[name]
    seen = with_depth(read_photo(result).pixels, torch.uint8)
    assert difference(seen, gloaming.transfer(small, "golden")).mean() < 1


def test_colours_beyond_srgb_survive_a_low_strength():
    vivid = Image.new("RGB", (32, 32), (0, 255, 0))
    vivid.info["icc_profile"] = PROFILES["prophoto"]
    assert difference(gloaming.transfer(vivid, strength=0), vivid).max() == 0
    assert difference(gloaming.transfer(vivid, strength=0.01), vivid).max() < 12


def test_colour_spaces_that_are_only_named_are_honoured(small, tmp_path):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.ColorSpace: 65535, IFD.Interop: {1: "R03"}}
    Image.fromarray(small).save(tmp_path / "adobe.jpg", exif=exif)
    Image.fromarray(small).save(
        tmp_path / "p3.heic", color_primaries=12, transfer_characteristics=13
    )
    for name, profile in (("adobe.jpg", "adobe"), ("p3.heic", "p3")):
        stored = read_photo(tmp_path / name).stored
        assert (
            difference(
                srgb(tmp_path / name), convert(stored, PROFILES[profile], SRGB).numpy() / 257
            ).mean()
            < 2.5
        )
        assert difference(srgb(tmp_path / name), stored).max() > 8


def test_a_broken_profile_is_ignored(small, tmp_path):
    Image.fromarray(small).save(tmp_path / "a.png", icc_profile=b"not a profile")
    assert (srgb(tmp_path / "a.png") == small).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
@pytest.mark.parametrize("keep_location", [False, True])
def test_credits_and_capture_data_are_kept_and_secrets_are_not(
    small, tmp_path, suffix, keep_location
):
    exif = Image.Exif()
    exif.update(
        {Base.Artist: "Zoë <&> Ng".encode(), Base.Copyright: "© Zoë".encode(), Base.Model: "X1"}
    )
    exif[IFD.Exif] = {Base.FNumber: 8.0, Base.MakerNote: b"SECRET preview"}
    exif[IFD.GPSInfo] = {1: "N", 2: (51.0, 30.0, 0.0)}
    Image.fromarray(small).save(
        tmp_path / "in.jpg",
        exif=exif,
        xmp=b"<x>SECRET town</x>",
        icc_profile=PROFILES["p3"],
        dpi=(300, 300),
    )
    output = tmp_path / f"out{suffix}"
    write_photo(read_photo(tmp_path / "in.jpg"), output, "--look '</a>&'", keep_location)
    assert b"SECRET" not in output.read_bytes()
    with Image.open(output) as image:
        tags = image.getexif()
        assert tags[Base.Copyright].encode("latin-1").decode() == "© Zoë"
        assert (tags[Base.Model], tags.get_ifd(IFD.Exif)[Base.FNumber]) == ("X1", 8)
        assert tags[Base.XResolution] == 300
        assert bool(tags.get_ifd(IFD.GPSInfo)) == keep_location
        assert image.info["icc_profile"] == PROFILES["p3"]
        said = "".join(ET.fromstring(image.info["xmp"]).itertext())
    assert all(text in said for text in ("Zoë <&> Ng", "Altered", "--look '</a>&'"))


def test_real_camera_files_survive_a_round_trip(data, tmp_path):
    for path in (data / "camera").iterdir():
        photo = read_photo(path)
        write_photo(photo, tmp_path / "out.tif")
        again = read_photo(tmp_path / "out.tif")
        assert again.stored.equal(photo.stored), path
        assert (again.profile, again.metadata.credits) == (photo.profile, photo.metadata.credits)
        assert again.metadata.capture.keys() == photo.metadata.capture.keys()
        assert not again.metadata.location


def test_masks_as_editors_save_them(tmp_path):
    mask = np.zeros((20, 30), np.uint8)
    mask[:8] = 255
    Image.fromarray(np.dstack([mask * 0] * 3 + [mask])).save(tmp_path / "paint-on-clear.png")
    Image.fromarray(mask).convert("RGBA").save(tmp_path / "opaque.png")
    Image.fromarray(mask.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    for path in tmp_path.iterdir():
        assert (read_mask(path)[..., 0].numpy() == mask).all(), path
        assert (read_mask(path, invert=True)[..., 0].numpy() == 255 - mask).all()


def header_only_png(side):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jpg", b"", "is empty"),
        ("a.jpg", b"<html>", "not a picture"),
        ("a.NEF", b"II*\0", "raw camera file"),
        ("a.png", header_only_png(15_000), "limit of 210 megapixels"),
        ("a.png", header_only_png(90_000), "limit of 210 megapixels"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GloamingError, match=message):
        read_photo(tmp_path / name)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF"])
def test_a_file_cut_anywhere_is_refused(small, tmp_path, kind):
    whole = io.BytesIO()
    Image.fromarray(small).save(whole, kind)
    for share in (0.001, 0.01, 0.1, 0.5, 0.9):
        (tmp_path / "cut").write_bytes(whole.getvalue()[: int(share * whole.tell())])
        with pytest.raises(GloamingError, match="cut"):
            read_photo(tmp_path / "cut")


def test_a_full_disk_leaves_the_old_file_and_no_other(small, tmp_path, monkeypatch):
    def fill_up(file, *_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(writing._LOSSLESS, "PNG", fill_up)
    (tmp_path / "a.png").write_bytes(b"old")
    with pytest.raises(GloamingError, match="No space left"):
        write_photo(read_photo(small), tmp_path / "a.png")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_jpeg_never_drops_transparency(small, tmp_path):
    with pytest.raises(GloamingError, match="transparency"):
        write_photo(read_photo(np.dstack([small, small[..., 0]])), tmp_path / "a.jpg")


@pytest.mark.parametrize("suffix", [None, ".png", ".jpg"])
def test_results_never_share_a_name(suffix):
    names = ["a.jpg", "a.png", "A.PNG", "a.heic", "x/a.jpg", "a.jpg.png", "a-2.png", "b.jpg"]
    results = output_names([Path(name) for name in names], suffix)
    assert len({name.lower() for name in results}) == len(names)
    assert results[-1] == "b" + (suffix or ".jpg")
