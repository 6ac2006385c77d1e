"""MMAction2's test.py with this package loaded. It takes the same arguments."""

import sys

from msrf_mmaction.cli.main import main

if __name__ == '__main__':
    sys.argv[1:1] = ['test', '--verbose']
    main()
