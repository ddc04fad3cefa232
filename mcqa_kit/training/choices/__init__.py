"""Score and TEAM on choice tables: their scores, measures and submissions."""
