"""Small sets of pictures as microscopes and phones store them."""

import io

import imagecodecs
import numpy as np
import tifffile
from bars import bars
from PIL import Image, ImageCms

DISPLAY_P3 = (0.68, 0.32, 1, 0.265, 0.69, 1, 0.15, 0.06, 1)


def stains(count, channels, telling, *, seed=0, side=12):
    """(count, side, side, channels) of noise, with bars in the ``telling`` channel; and labels."""
    images, labels = bars(count, seed=seed, side=side)
    noise = np.random.default_rng(seed + 99).integers(0, 160, (*images.shape, channels), np.uint8)
    noise[..., telling] = images
    return noise, labels


def write_bands(folder, images, labels):
    """Class folders of 16-bit TIFF files that are marked as grey, as map tools write them."""
    for number, (image, name) in enumerate(zip(images, labels, strict=True)):
        (folder / name).mkdir(parents=True, exist_ok=True)
        options = {"photometric": "minisblack", "planarconfig": "contig", "metadata": None}
        tifffile.imwrite(folder / name / f"{number}.tif", image.astype("u2") * 257, **options)
    return folder


def wide_profile(primaries=DISPLAY_P3):
    white = 0.3127, 0.329, 1
    return imagecodecs.cms_profile("rgb", whitepoint=white, primaries=primaries, gamma=2.2)


def in_wide_colours(rgb, profile):
    """The values that show these sRGB colours under that profile."""
    wide = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    picture = ImageCms.profileToProfile(Image.fromarray(rgb), ImageCms.createProfile("sRGB"), wide)
    return np.array(picture)


def write_read_otherwise(folder):
    """Three files that version 1 of ``decode`` read otherwise than version 2 does."""
    image = stains(1, 3, 1)[0][0]
    Image.fromarray(image).save(folder / "profile.png", icc_profile=wide_profile())
    tifffile.imwrite(folder / "bands.tif", image, photometric="minisblack", planarconfig="contig")
    with tifffile.TiffWriter(folder / "thumbnail.tif") as file:
        file.write(image[::2, ::2], subfiletype=1)
        file.write(image)
    return [folder / name for name in ("profile.png", "bands.tif", "thumbnail.tif")]
