"""Arrays in, arrays out: LLE, descriptors, the joint embedding and projection."""
