"""The site page and the JSON API beneath it."""
