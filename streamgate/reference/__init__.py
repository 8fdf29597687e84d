"""Learn, extend, save and load a reference, and place frames in it."""
