"""Bytes → a sheet of named columns, whatever the file format."""
