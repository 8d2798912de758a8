"""Reading migrations: statements, files, and the folders that migration tools keep."""
