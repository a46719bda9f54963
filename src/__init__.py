"""Image models written as sentences.

::

    text ─parse, resolve→ Graph ─plan→ Program or torch ─→ features ─→ head
      ↑                    │ ↑ rewrite                                │
      └────── describe ────┘ └──── search: propose, evaluate, keep ←──┘

The names in ``__init__.pyi`` are the public interface; submodules are private. Each name is
imported on first use, so that compiling a spec never loads torch.
"""

import lazy_loader

from .wiring import install as _install

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_install()
