"""Templates and blocks, and the Liquid sandbox that runs them."""
