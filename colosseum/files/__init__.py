"""The one place where users' files are read, and where ours are written."""
