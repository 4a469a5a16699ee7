from whystop.cli.main import main

raise SystemExit(main())
