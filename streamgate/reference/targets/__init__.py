"""Mark a target, and learn where each view says that it is. Places are pixels of its own view."""
