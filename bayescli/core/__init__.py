"""The mathematics, usable as a library: arrays and numbers in, frozen results out, no I/O."""
