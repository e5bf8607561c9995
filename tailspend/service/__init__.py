"""The service: watcher, API, dashboard and schedule in one process."""
