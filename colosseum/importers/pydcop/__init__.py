"""Problems in the YAML format of pyDCOP."""
