"""Image models written as sentences.

::

    text ─parse→ syntax ─resolve→ Graph ─plan→ Network ─→ features ─→ head
      ↑                             │                                   │
      └────────── print ────────────┴── draw      search: propose, score, keep

The names in ``__init__.pyi`` are the public interface; submodules are private. Each name is
imported on first use, so that compiling a spec never loads torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
