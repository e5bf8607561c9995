"""Speaking up: the scheduled report and alerts, by mail and webhook."""
