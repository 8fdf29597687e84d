"""Arrays in, arrays out: features, motion, LLE, descriptors and the joint embedding."""
