"""How to install an extra. The name ``sightword`` on PyPI is not this project's."""

import json
import shlex
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname


def install_command(extra: str) -> str:
    """A pip command for the extra, from wherever this copy of Sightword was installed."""
    origin = json.loads(distribution("sightword").read_text("direct_url.json") or "{}")
    url, inner = urlsplit(origin.get("url", "")), origin.get("subdirectory", "")
    if vcs := origin.get("vcs_info"):
        # A user name can be a token, so only the one that ssh hosts ask of everybody is kept.
        user = "git@" if url.username == "git" and url.scheme == "ssh" else ""
        address = f"{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}"
        source = f"{vcs['vcs']}+{address}@{vcs['commit_id']}"
        source += f"#subdirectory={inner}" if inner else ""
        return shlex.join(["pip", "install", f"sightword[{extra}] @ {source}"])
    if url.scheme == "file" and (place := Path(url2pathname(url.path), inner)).exists():
        editable = ["-e"] if origin.get("dir_info", {}).get("editable") else []
        return shlex.join(["pip", "install", *editable, f"{place}[{extra}]"])
    return f"pip install '.[{extra}]' in a clone of Sightword"
