"""The gateway service: intake, the journal, workers, outputs and the site page."""
