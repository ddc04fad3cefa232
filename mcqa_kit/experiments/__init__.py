"""`compare`, `study`, `transfer` and `report`, and the differences that they test."""
