"""The kinds of claim that can be debated, the moves that each allows, and their mathematics."""
