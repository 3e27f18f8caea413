"""From the text of a config to checked sweep lists."""
