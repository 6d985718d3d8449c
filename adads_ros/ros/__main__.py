"""`python -m adads_ros.ros` is `adads_node`."""

import sys

from adads_ros.ros.main import main

sys.exit(main())
