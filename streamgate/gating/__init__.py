"""The reference, the tracking of the breath and the gate. No sockets and no wall clock."""
