"""The engines that run a program on a system."""
