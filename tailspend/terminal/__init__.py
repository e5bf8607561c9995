"""What the commands share: options, tables and progress."""
