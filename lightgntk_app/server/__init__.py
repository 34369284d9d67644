"""The server, who may reach it, and its workers."""
