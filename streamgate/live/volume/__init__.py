"""The live volume of `streamgate run`. A process of its own builds it, so the gate never waits."""
