"""From the map to costs, a gait and a speed. It reads the map and never writes it."""
