"""Super-resolution: what a network sees and says, and the upscaler built on it."""
