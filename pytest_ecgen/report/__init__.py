"""Terminal, JSON, Markdown and HTML views of the same verdicts."""
