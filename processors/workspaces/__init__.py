"""A partition and its tenants: their definitions, ledgers, timers, queues and jobs."""
