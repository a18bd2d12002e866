"""Finding the coalition when nobody is named: a search over groups, and a test of its best."""
