"""`python -m glmrasch`."""

import sys

from glmrasch.cli import main

if __name__ == "__main__":
    sys.exit(main())
