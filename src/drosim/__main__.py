import sys

from drosim.cli.main import main

sys.exit(main())
