"""Writing a run's report.json and report.html."""
