"""One protocol a file or folder, with its rules, its own actions, its prompts and its result."""
