"""Mathematics that several built-in parts share."""
