"""Sets that were made elsewhere: reading them, fitting them to a task, and keeping them."""
