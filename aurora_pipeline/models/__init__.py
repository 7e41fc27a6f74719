"""The three networks, their training loop and their registry. Arrays in, arrays out."""
