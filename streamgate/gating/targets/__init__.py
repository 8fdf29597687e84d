"""Find the marked targets in each frame, and gate on one."""
