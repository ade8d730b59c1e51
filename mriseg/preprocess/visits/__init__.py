"""Brings one person's visits into a space half-way between them. Every step treats the visits alike."""
