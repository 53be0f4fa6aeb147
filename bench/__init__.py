"""serbench: which features and classifiers really work for speech emotion recognition."""

import sys

import lazy_loader

from bench.shadowing import check_shadowing
from bench.storage.library_caches import redirect_library_caches

if sys.argv[:1] != ["-m"]:  # `python -m bench` corrects sys.path first, in __main__
    check_shadowing()
    redirect_library_caches()

# The names are listed in __init__.pyi, and imported on first use to keep the start-up time of the command short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
