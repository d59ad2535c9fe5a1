"""`compare`: a grid of recipes, trained and scored on the same splits."""
