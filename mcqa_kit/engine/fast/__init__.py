"""The fast paths, and every use of a private API of torch or transformers."""
