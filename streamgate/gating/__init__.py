"""The gate, its rules and its checks. No sockets and no wall clock."""
