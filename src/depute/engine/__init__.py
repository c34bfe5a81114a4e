"""Walks flows, replays journals, calls children and keeps the budget."""
