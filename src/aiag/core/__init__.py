"""What every debate is played with. It names no protocol and no action."""
