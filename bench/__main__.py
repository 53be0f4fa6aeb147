import sys
from pathlib import Path

from bench.shadowing import check_shadowing, find_shadowing_path
from bench.storage.library_caches import redirect_library_caches

# Unlike the `bench` command, `python -m` puts the working directory first on sys.path. Workers inherit the correction.
if (path := find_shadowing_path()) and path.parent == Path(sys.path[0]):
    del sys.path[0]
check_shadowing()
redirect_library_caches()

from bench.cli import main  # noqa: E402

raise SystemExit(main())
