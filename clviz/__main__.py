"""`python -m clviz`."""

from clviz.cli.main import main

main()
