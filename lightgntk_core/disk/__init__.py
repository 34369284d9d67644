"""Write and delete files safely, in a folder that is the user's too."""
