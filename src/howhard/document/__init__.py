"""One description of a result, drawn for the terminal, a page, Markdown and notebooks."""
