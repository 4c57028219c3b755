"""Public corpora, and the files of the classic exercises.

>>> "read_ex6" in dir(mf.datasets)
True
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
