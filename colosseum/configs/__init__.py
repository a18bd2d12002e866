"""The built-in Hydra groups, and the composing of a command line into a list of cells."""
