"""Breathing people imaged by MR and ultrasound, with known truth."""
