"""The extractive readers: their windows, networks, loss and decoding."""
