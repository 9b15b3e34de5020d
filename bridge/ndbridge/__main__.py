"""Runs the `ndbridge` command."""

import sys

from ndbridge.cli import main

sys.exit(main())
