"""Files: atomic writes, spreadsheets, archives and the guard on an output folder."""
