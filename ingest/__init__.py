"""Finding files, reading each format, and loading what they show."""
