"""One run's training, lateness and gating, with no sockets and no wall clock."""
