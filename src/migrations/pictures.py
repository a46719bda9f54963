"""Picture files as version 1 of ``decode`` read them, for the models that were fitted so.

It took a TIFF's first page, and of that only grey or RGB. It applied no colour profile.
"""

from typing import IO

from ..data.readers import tiff
from ..data.readers.decoded import Decoded

REMEDY = "as when the model was fitted; fit it again to change that"


def read_first_page(file: IO[bytes], path: str) -> Decoded:
    import tifffile

    with tifffile.TiffFile(file) as opened:
        page, pages = opened.pages.first, len(opened.pages)
        remark = f"only the first of its {pages} pages is read" if pages > 1 else ""
        is_deep = page.bitspersample != 1 and page.compression not in (tiff.OLD_JPEG, tiff.JPEG)
        if page.photometric > tiff.RGB or not (is_deep or page.bitspersample == 12):
            raise tiff.ForPillow(page, remark)
        pixels = tiff.samples_of(page, path)
        has_opacity = (*page.extrasamples, 0)[0] in (tiff.PREMULTIPLIED, tiff.OPACITY)
        kept = (3 if page.photometric == tiff.RGB else 1) + has_opacity
        if kept < pixels.shape[2]:
            remark = f"only {kept} of its {pixels.shape[2]} channels are read, {REMEDY}"
        return tiff.decoded_page(page, pixels[..., :kept])._replace(remark=remark)
