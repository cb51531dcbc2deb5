"""Plans, shown to people and to programs."""
