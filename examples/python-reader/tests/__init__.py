"""Checks the reader, and through it FORMAT.md, against the test vectors."""
