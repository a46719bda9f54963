"""Models that were pickled whole, with every attribute that their parts then had."""

from dataclasses import replace
from typing import Any

from ..data.preprocessing import Preprocessing
from ..runtime.heads import restore_head


def pickled_fields(attributes: dict[str, Any]) -> dict[str, Any]:
    """Each part is made anew, so that it has today's attributes and no stale cache."""
    head, familiar = attributes["head"], attributes.get("_familiar")
    return {
        "graph": attributes["graph"],
        "preprocessing": Preprocessing.stored(attributes["preprocessing"]),
        "head": restore_head(head.config, head.state_dict()),
        "classes": attributes["classes"],
        "_seen": attributes["_seen"],
        "_familiar": familiar and replace(familiar),
        "recall": attributes.get("recall"),
    }
