"""What is known of the ground: tiles of named layers, and the rules that update them."""
