"""Running synthetic traffic on a network kernel.

Requests do not depend on the network, so NumPy draws them a span of time ahead. The kernel's loop sends each at
its time, answers it if asked to, and notes its arrival (runtime/timed_sends.py). After each span, those times
tell when the warm-up or the measurement ended within it.
"""
