"""Pictures that the caller has opened with Pillow, read as their files would be."""

from typing import Any

from PIL import Image

from ..prepare.arrays import Prepared
from ..prepare.pixels import conform, join
from ..preprocessing import Preprocessing
from .decoded import AS_STORED
from .pictures import decode_opened


def as_arrays(given: Any, rule: Preprocessing | None) -> Any:
    """An opened picture, or a list of them, as (N, C, H, W). Anything else comes back as it is.

    Pictures that differ in size are brought to that of the ``rule``.
    """
    pictures = given if isinstance(given, list | tuple) else [given]
    if not (pictures and all(isinstance(each, Image.Image) for each in pictures)):
        return given
    own = rule or AS_STORED
    images = [decode_opened(picture, own.decode).shown(own) for picture in pictures]
    if len({image.shape[2:] for image in images}) > 1:
        if rule is None:
            return images
        images = [conform(image, rule) for image in images]
    channels = max(image.shape[1] for image in images)
    return join([image.repeat(channels // image.shape[1], 1) for image in images]).view(Prepared)
