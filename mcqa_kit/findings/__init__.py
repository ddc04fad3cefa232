"""What a set of runs shows, with its tests."""
