"""Events in, emails queued. Nothing here renders, sends or waits for Redis."""
