"""What we read of each platform's payloads. What it means for an order is decided in the platform's module."""
