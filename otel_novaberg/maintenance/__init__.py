"""Checks a store's health, and erases what a user wants gone."""
