"""Pictures: their files, sizes and quality."""
