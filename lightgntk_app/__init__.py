"""What the pages share: the server, cached functions, controls, panels and figures."""
