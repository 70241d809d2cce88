"""`python -m nrwatch` is the `nrwatch` command."""

import sys

from nrwatch.cli.main import main

sys.exit(main())
