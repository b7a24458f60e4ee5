"""Graders' sheets: from what each grader wrote to one label for each photograph."""
