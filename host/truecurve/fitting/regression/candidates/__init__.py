"""The small models that may be chosen for a table, and their scores."""
