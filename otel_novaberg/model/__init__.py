"""The values that every other part shares: records, profiles, limits and errors."""
