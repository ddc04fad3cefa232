"""Users' own files: which file is which split, which column is what, and how labels count."""
