"""The ways in. Each makes its input durable before it acknowledges it."""
