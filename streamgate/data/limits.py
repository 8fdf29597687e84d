"""Limits that every interface shares. Past one, input is refused before any work is done."""

MAX_VIEWS = 256
MAX_NAME_LENGTH = 128  # characters in a view's name
MAX_FRAME_BYTES = 256 * 2**20
MIN_SIDE = 8  # pixels along a frame's rows and columns
MIN_TRAINING_FRAMES = 30
MAX_TRAINING_FRAMES = 100_000  # per view
MAX_FILE_FRAMES = 2_000_000  # in one file: over five hours at 100 frames a second
MAX_TARGETS = 64
MAX_RADIUS = 100.0  # mm of tissue that move with a target
MAX_FRAME_RATE = 2000  # frames per second, per view
