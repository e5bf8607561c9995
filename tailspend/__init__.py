"""Find the few agent sessions that make the bill, price the fix and enforce a limit."""
