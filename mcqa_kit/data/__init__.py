"""`convert` and `load`: sources, downloads, conversion on first use, and exports."""
