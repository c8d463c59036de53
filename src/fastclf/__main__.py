"""``python -m fastclf`` is the ``fastclf`` command."""

from fastclf.cli import main

raise SystemExit(main())
