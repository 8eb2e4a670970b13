"""What every figure shares, for built-in and third-party evaluators alike."""
