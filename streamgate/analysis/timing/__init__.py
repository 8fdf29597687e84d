"""How late the images and the gate are, against another trace of the motion."""
