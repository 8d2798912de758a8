"""Read a piece of work (text, a patch or a transcript), and run its code. It knows no debate."""
