"""Messages as plain values, and a stream for each sensor."""
