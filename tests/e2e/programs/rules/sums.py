"""Spends its CPU time in Python functions, and in C code that they call."""

import time


def triangle(n):
    return n + triangle(n - 1) if n else 0


def ranks():
    return sorted(str(n) for n in range(300))


def work():
    while time.process_time() < 0.7:
        for _ in range(100):
            triangle(20)
        ranks()


work()
