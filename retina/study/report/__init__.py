"""A results folder to its page, tables, figures and methods text."""
