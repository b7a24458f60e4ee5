"""One module a command. Each imports its libraries only when called, so that help is instant."""
