"""Sort slices into volumes by their breathing state."""
