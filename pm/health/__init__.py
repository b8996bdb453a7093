"""How the installation is doing. All of it is read from the database, so every process and host says the same."""
