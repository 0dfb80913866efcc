"""Makes `python -m node_scan_fleet` the same as `node-scan-fleet`."""

import sys

from .cli import main

sys.exit(main())
