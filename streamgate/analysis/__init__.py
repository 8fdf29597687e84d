"""Gate a scan or a recorded run, and work out its figures."""
