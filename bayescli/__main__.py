"""`python -m bayescli`."""

from bayescli.app import main

main()
