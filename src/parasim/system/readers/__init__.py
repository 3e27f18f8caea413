"""What people write to describe a system: labels, lists of links, graphs and placement files."""
