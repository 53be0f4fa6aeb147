"""Features that were computed elsewhere: reading a --table, and matching and checking its rows."""
