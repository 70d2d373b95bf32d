"""`python -m gloaming`, which is also what `torchrun -m gloaming` starts."""

from .cli.main import main

raise SystemExit(main())
