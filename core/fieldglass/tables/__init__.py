"""Tables as people and instruments really save them."""
