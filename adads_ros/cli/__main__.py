"""`python -m adads_ros.cli` is `adads`."""

import sys

from adads_ros.cli.main import main

sys.exit(main())
