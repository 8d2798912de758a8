"""Terminal and HTML views of result records."""
